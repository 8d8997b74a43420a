// Caps on both sides, and properties. They are built field by field, since random text would
// exercise GStreamer's parser and seldom get past it.
#include "element.hpp"
#include "elements/tensor_format.hpp"

namespace keel::gst {
namespace {

std::string any_text(FuzzedDataProvider& data) {
  if (data.ConsumeBool()) return data.ConsumeRandomLengthString(24);
  return data.PickValueInArray(
      {"nchw",     "nhwc",  "hwc",       "hw",       "nc",    "uint8", "int16", "float32",
       "bfloat16", "int32", "static",    "flexible", "RGB",   "BGRA",  "GBR",   "GRAY16_BE",
       "NV12",     "YUY2",  "P010_10LE", "3:4:4:1",  "4:4:3", "bgr",   "1",     "2",
       "3",        "0.5",   "true",      "1,1,2,2",  "2x2",   "auto",  "mixed", "bt709"});
}

void set_any(FuzzedDataProvider& data, GstStructure* structure, const char* field) {
  const int kind = data.ConsumeIntegralInRange(0, 5);
  const auto number = [&] {
    return data.ConsumeBool() ? data.ConsumeIntegralInRange(0, 9) : data.ConsumeIntegral<int>();
  };
  if (kind == 0) gst_structure_remove_field(structure, field);
  if (kind == 1) gst_structure_set(structure, field, G_TYPE_INT, number(), nullptr);
  if (kind == 2)
    gst_structure_set(structure, field, G_TYPE_DOUBLE, data.ConsumeFloatingPoint<double>(),
                      nullptr);
  if (kind == 3)
    gst_structure_set(structure, field, GST_TYPE_FRACTION, data.ConsumeIntegralInRange(0, G_MAXINT),
                      data.ConsumeIntegralInRange(1, 9), nullptr);
  if (kind < 4) return;
  const Owned<gchar> text(g_utf8_make_valid(any_text(data).c_str(), -1));
  gst_structure_set(structure, field, G_TYPE_STRING, text.get(), nullptr);
}

Owned<GstCaps> any_caps(FuzzedDataProvider& data, const char* start) {
  GstStructure* structure = gst_structure_from_string(start, nullptr);
  for (int count = data.ConsumeIntegralInRange(0, 4); count > 0; --count) {
    set_any(data, structure,
            data.PickValueInArray({"format", "num_tensors", "dimensions", "dimension", "types",
                                   "type", "layout", "scale", "zero-point", "channel-order",
                                   "framerate", "width", "height", "pixel-aspect-ratio",
                                   "interlace-mode", "colorimetry", "chroma-site"}));
  }
  return Owned<GstCaps>(gst_caps_new_full(structure, nullptr));
}

/// 0 if it is not known, or is more than a fuzzer should spend its time on.
int64_t small_size(GstCaps* caps) {
  InputReader reader;
  if (gst_structure_has_name(gst_caps_get_structure(caps, 0), kNpyCaps)) return 1;
  reader.set_caps(caps, {});
  const Input& input = reader.input();
  if (!input.is_known()) return 0;
  const int64_t size = input.video ? static_cast<int64_t>(input.video->size)
                                   : dense_bytes(input.view.type, input.view.shape);
  return size < 1 << 16 ? size : 0;
}

}  // namespace
}  // namespace keel::gst

void fuzz(FuzzedDataProvider& data) {
  using namespace keel::gst;
  FuzzedElement element(data);
  for (int count = data.ConsumeIntegralInRange(0, 4); count > 0; --count) {
    const auto own = element.kind.properties;
    const char* property =
        !own.empty() && data.ConsumeBool()
            ? own[data.ConsumeIntegralInRange<size_t>(0, own.size() - 1)].name
            : data.PickValueInArray({"in-layout", "in-scale", "in-zero-point", "in-bits",
                                     "out-type", "out-layout", "out-scale", "out-zero-point"});
    const std::string text = any_text(data);
    // No file of this machine is wanted, and statistics are as large as they are asked to be.
    if (!text.contains('/') && std::string_view(property) != "post-messages")
      element.set(property, text);
  }
  const auto upstream = any_caps(
      data, data.PickValueInArray({"other/tensors,dimensions=3:4:4:1,types=uint8,layout=nhwc",
                                   "other/tensor,dimension=4:4:3,type=float32",
                                   "other/tensors,format=flexible",
                                   "video/x-raw,format=RGB,width=5,height=3,framerate=30/1",
                                   "video/x-raw,format=NV12,width=6,height=4,framerate=0/1"}));
  const auto downstream = any_caps(
      data, data.PickValueInArray({"other/tensors", "other/tensor", "video/x-raw", kNpyCaps}));
  const auto output = element.negotiate(upstream.get(), downstream.get());
  if (output && small_size(upstream.get()) > 0 && small_size(output.get()) > 0) {
    element.push(std::string(small_size(upstream.get()), 'x'));
  }
}
