// What keel/gst.hpp offers, from the code that the elements use.
#include "elements/device_memory.hpp"
#include "elements/geometry_meta.hpp"
#include "elements/input.hpp"
#include "elements/tensor_format.hpp"
#include "keel/gst.hpp"

namespace keel::gst {

struct MappedSample::State {
  InputReader reader;
  Frame frame;
};

MappedSample::MappedSample(GstSample* sample, bool on_device) : state_(std::make_unique<State>()) {
  if (sample == nullptr || gst_sample_get_caps(sample) == nullptr ||
      gst_sample_get_buffer(sample) == nullptr) {
    fail("the sample is null, or lacks its caps or its buffer");
  }
  auto& [reader, frame] = *state_;
  reader.set_caps(gst_sample_get_caps(sample), {});
  frame.buffer.reset(gst_buffer_ref(gst_sample_get_buffer(sample)));
  reader.inspect(frame.buffer.get(), {}, false);
  reader.map(frame, on_device);
}

MappedSample::MappedSample(MappedSample&&) noexcept = default;
MappedSample& MappedSample::operator=(MappedSample&&) noexcept = default;
MappedSample::~MappedSample() = default;

const Source& MappedSample::source() const { return state_->reader.input().source; }
const Planes& MappedSample::planes() const { return state_->frame.planes; }
std::shared_ptr<Device> MappedSample::device() const { return state_->frame.mappings[0]->device(); }

const View& MappedSample::view() const {
  if (source().planes.size() > 1 || source().swap_bytes) {
    fail("no one view describes a frame in planes or with swapped bytes; use source()");
  }
  return source().planes.front();
}

GstCaps* caps_for(const View& view, bool on_device) {
  check(view, "the view");
  Owned<GstCaps> caps = static_caps(view);
  if (!view.layout.empty())
    gst_caps_set_simple(caps.get(), "layout", G_TYPE_STRING, view.layout.c_str(), nullptr);
  if (view.quantization != Quantization{}) {
    gst_caps_set_simple(caps.get(), "scale", G_TYPE_DOUBLE, view.quantization.scale, "zero-point",
                        G_TYPE_INT, view.quantization.zero_point, nullptr);
  }
  return on_device ? in_device_memory(caps.get()).release() : caps.release();
}

Bounds to_picture(GstBuffer* buffer, const Bounds& box, int item) {
  const auto [from, to] = read_placement(buffer, item);
  const double across = static_cast<double>(from.width) / static_cast<double>(to.width);
  const double down = static_cast<double>(from.height) / static_cast<double>(to.height);
  return {static_cast<double>(from.x) + (box.x - static_cast<double>(to.x)) * across,
          static_cast<double>(from.y) + (box.y - static_cast<double>(to.y)) * down,
          box.width * across, box.height * down};
}

GstBuffer* wrap_device_memory(std::shared_ptr<Device> device, std::shared_ptr<void> memory,
                              int64_t bytes) {
  if (!device || !memory || bytes < 1) fail("a device buffer needs a device, memory and a size");
  GstMemory* wrapped = new_device_memory(std::move(device), std::move(memory), bytes);
  GstBuffer* buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, wrapped);
  return buffer;
}

}  // namespace keel::gst
