// For applications that run Keel's elements. Link keel-gst.
//
// No function takes over a reference, and all throw keel::Error at what they cannot take.
#pragma once

#include <gst/gst.h>

#include "keel/device.hpp"
#include "keel/source.hpp"

namespace keel::gst {

/// Makes the elements available without an installed plugin. Call it after gst_init.
KEEL_API void register_plugin();

/// The tensor or the frame of a sample, mapped for reading. It keeps the buffer alive.
class KEEL_API MappedSample {
 public:
  /// With `on_device`, a buffer of memory:KeelHIP stays where it is.
  explicit MappedSample(GstSample* sample, bool on_device = false);
  MappedSample(MappedSample&&) noexcept;
  MappedSample& operator=(MappedSample&&) noexcept;
  ~MappedSample();

  /// These two are what an operation takes.
  [[nodiscard]] const Source& source() const;
  [[nodiscard]] const Planes& planes() const;

  /// Of a tensor, or of a frame with one plane.
  [[nodiscard]] const View& view() const;
  [[nodiscard]] const void* data() const { return planes()[0]; }

  /// Where the data lies, and whose stream writes it; null if it is on the host.
  [[nodiscard]] std::shared_ptr<Device> device() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// New caps for dense tensors, with any layout and quantization, at any frame rate. The caller
/// unrefs them.
[[nodiscard]] KEEL_API GstCaps* caps_for(const View& view, bool on_device = false);

/// A box in pixels.
struct Bounds {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

/// Maps a box in an item of a model's input back to the picture, by the buffer's geometry meta.
[[nodiscard]] KEEL_API Bounds to_picture(GstBuffer* buffer, const Bounds& box, int item = 0);

/// Makes the elements of a pipeline that use this GPU queue their work on the device's stream.
KEEL_API void set_device(GstElement* pipeline, const std::shared_ptr<Device>& device);

/// A new buffer of memory:KeelHIP, which owns a share of `memory`. The caller unrefs it.
[[nodiscard]] KEEL_API GstBuffer* wrap_device_memory(std::shared_ptr<Device> device,
                                                     std::shared_ptr<void> memory, int64_t bytes);

}  // namespace keel::gst
