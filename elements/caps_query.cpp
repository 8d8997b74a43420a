#include "elements/caps_query.hpp"

#include "elements/tensor_format.hpp"

namespace keel::gst {
namespace {

/// Fields for the video that would make an output without resizing, if it names a size.
Owned<GstStructure> picture_for(const GstStructure* output) {
  int width = 0;
  int height = 0;
  const GValue* dimensions = gst_structure_get_value(output, TensorFields(output).dimensions);
  if (dimensions != nullptr && gst_value_is_fixed(dimensions)) {
    try {
      const Shape shape = fit_rank(parse_dimensions(to_string(dimensions)), 4).value_or(Shape(4));
      const char* layout = gst_structure_get_string(output, "layout");
      const bool planar =
          layout != nullptr ? !g_str_has_suffix(layout, "c") : shape[1] == 1 || shape[1] == 3;
      height = static_cast<int>(shape[planar ? 2 : 1]);
      width = static_cast<int>(shape[planar ? 3 : 2]);
    } catch (const Error&) {
      return nullptr;  // Negotiation will report it.
    }
  }
  gst_structure_get(output, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height, nullptr);
  if (width < 1 || height < 1) return nullptr;
  return Owned<GstStructure>(gst_structure_new("video/x-raw", "width", G_TYPE_INT, width, "height",
                                               G_TYPE_INT, height, nullptr));
}

}  // namespace

Owned<GstCaps> template_caps(const ElementKind& kind, GstPadDirection pad) {
  const std::string video =
      video_caps(kind.takes_yuv && (pad == GST_PAD_SINK || kind.passes_through));
  return Owned<GstCaps>(gst_caps_from_string(concat(kTensorCaps, "; ", video).c_str()));
}

Owned<GstCaps> caps_across(const ElementKind& kind, GstPadDirection pad, const GstCaps* caps,
                           const GstCaps* other_template) {
  if (gst_caps_is_any(caps)) return Owned<GstCaps>(gst_caps_copy(other_template));
  GstCaps* result = gst_caps_new_empty();
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const GstStructure* structure = gst_caps_get_structure(caps, index);
    GstCaps* other = gst_caps_copy(other_template);
    const auto picture = pad == GST_PAD_SRC && kind.keeps_size ? picture_for(structure) : nullptr;
    if (picture) {
      const Owned<GstCaps> sized(gst_caps_new_full(gst_structure_copy(picture.get()), nullptr));
      other = gst_caps_merge(gst_caps_intersect(sized.get(), other), other);
    }
    if (const GValue* rate = gst_structure_get_value(structure, "framerate")) {
      gst_caps_set_value(other, "framerate", rate);
    }
    result = gst_caps_merge(result, other);
  }
  return Owned<GstCaps>(result);
}

}  // namespace keel::gst
