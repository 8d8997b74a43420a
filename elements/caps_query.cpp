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
  if (pad == GST_PAD_SINK ? kind.reads_npy : kind.writes_npy) {
    return Owned<GstCaps>(gst_caps_new_empty_simple(kNpyCaps));
  }
  const std::string video =
      video_caps(kind.takes_yuv && (pad == GST_PAD_SINK || kind.passes_through));
  Owned<GstCaps> caps(gst_caps_from_string(concat(kTensorCaps, "; ", video).c_str()));
  gst_caps_append(caps.get(), in_device_memory(caps.get()).release());
  return caps;
}

Owned<GstCaps> caps_across(const ElementKind& kind, const GstCaps* caps, GstPad* pad) {
  Owned<GstCaps> loose(gst_pad_get_pad_template_caps(pad));
  if (gst_caps_is_any(caps) || (kind.writes_npy && !gst_caps_is_empty(caps))) return loose;
  const bool upstream = GST_PAD_IS_SINK(pad);
  // Downstream's wish for device memory goes up the chain, so that all of it runs on the GPU.
  if (upstream && gst_caps_get_size(caps) > 0 && names_device(caps, 0)) {
    Owned<GstCaps> device = in_device_memory(select_memory(loose.get(), true).get());
    loose.reset(gst_caps_merge(device.release(), loose.release()));
  }
  GstCaps* result = gst_caps_new_empty();
  const GValue* last_rate = nullptr;
  for (guint index = 0; index < gst_caps_get_size(caps); ++index) {
    const GstStructure* structure = gst_caps_get_structure(caps, index);
    const GValue* rate = gst_structure_get_value(structure, "framerate");
    const auto picture = upstream && kind.keeps_size ? picture_for(structure) : nullptr;
    const bool same_rate =
        rate == nullptr
            ? last_rate == nullptr
            : last_rate != nullptr && gst_value_compare(rate, last_rate) == GST_VALUE_EQUAL;
    if (index > 0 && same_rate && !picture) continue;
    last_rate = rate;
    GstCaps* other = gst_caps_copy(loose.get());
    if (picture) {
      const Owned<GstCaps> sized(gst_caps_new_empty());
      gst_caps_append_structure_full(sized.get(), gst_structure_copy(picture.get()),
                                     gst_caps_features_new_any());
      other = gst_caps_merge(gst_caps_intersect_full(other, sized.get(), GST_CAPS_INTERSECT_FIRST),
                             other);
    }
    if (rate != nullptr) gst_caps_set_value(other, "framerate", rate);
    result = gst_caps_merge(result, other);
  }
  return Owned<GstCaps>(result);
}

Owned<GstCaps> filtered(Owned<GstCaps> caps, GstCaps* filter) {
  if (filter == nullptr) return caps;
  return Owned<GstCaps>(gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST));
}

}  // namespace keel::gst
