#include "elements/registration.hpp"

#include "elements/elements.hpp"
#include "elements/shell.hpp"
#include "keel/gst.hpp"

namespace keel::gst {

gboolean register_elements(GstPlugin* plugin) {
  register_geometry_meta();
  for (const ElementKind* kind : {&kNormalize, &kGroupNorm, &kMean, &kDepthwise, &kNpyEncoder}) {
    if (!register_transform(plugin, *kind)) return FALSE;
  }
  return register_aggregator(plugin, kArith) && register_decoder(plugin, kNpyDecoder);
}

void register_plugin() {
  if (!gst_is_initialized()) fail("register_plugin needs gst_init first");
  // Registering again would free the factories that the elements' classes point to.
  if (g_type_from_name(kNormalize.type_name) != 0) return;
  gst_plugin_register_static(GST_VERSION_MAJOR, GST_VERSION_MINOR, "keel", kPluginDescription,
                             register_elements, KEEL_VERSION, "MIT/X11", "keel", "keel",
                             kPluginOrigin);
}

}  // namespace keel::gst
