// The buffers of a flexible stream.
#include "element.hpp"
#include "elements/tensor_format.hpp"

void fuzz(FuzzedDataProvider& data) {
  using namespace keel::gst;
  FuzzedElement element(data);
  if (data.ConsumeBool())
    element.set("in-layout", data.PickValueInArray({"nchw", "nhwc", "hw", "ncdhw"}));
  const Owned<GstCaps> flexible(gst_caps_from_string("other/tensors,format=flexible"));
  const Owned<GstCaps> any(gst_caps_from_string("other/tensors; application/x-npy"));
  require(element.negotiate(flexible.get(), any.get()) != nullptr);
  for (int frame = 0; frame < 3 && data.remaining_bytes() > 0; ++frame) {
    // A right header, with some words changed and then data of about its size.
    keel::View view{
        data.PickValueInArray({keel::Type::uint8, keel::Type::int16, keel::Type::float16,
                               keel::Type::float32, keel::Type::int32})};
    for (int axis = data.ConsumeIntegralInRange(1, 5); axis > 0; --axis)
      view.shape.push_back(data.ConsumeIntegralInRange(1, 7));
    std::string bytes = write_header(view);
    for (int count = data.ConsumeIntegralInRange(0, 3); count > 0; --count) {
      data.ConsumeData(&bytes[data.ConsumeIntegralInRange(0, 22) * 4UL], 4);
    }
    bytes += data.ConsumeRandomLengthString();
    if (data.ConsumeBool()) bytes.resize(kHeaderBytes + dense_bytes(view.type, view.shape), 'x');
    if (data.ConsumeIntegralInRange(0, 15) == 15)
      bytes.resize(data.ConsumeIntegralInRange<size_t>(1, bytes.size()));
    element.push(bytes);
  }
}
