#include "elements/elements.hpp"
#include "elements/transform.hpp"

namespace {

gboolean register_elements(GstPlugin* plugin) {
  using namespace keel::gst;
  register_geometry_meta();
  return register_transform(plugin, kNormalize) && register_transform(plugin, kGroupNorm) &&
         register_transform(plugin, kMean);
}

}  // namespace

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, keel,
                  "Normalized, quantized tensors from frames and feature maps", register_elements,
                  VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
