#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "keel/error.hpp"

namespace keel {

/// A GPU and one stream on it. Its work is queued, and done in order.
///
/// Any thread may use it. Every call throws Error if the GPU's runtime reports a failure.
class KEEL_API Device {
 public:
  /// `stream` is a hipStream_t that outlives the device; without one, the device makes its own.
  static std::shared_ptr<Device> open(int id = 0, void* stream = nullptr);

  virtual ~Device() = default;

  [[nodiscard]] virtual int id() const = 0;
  /// The hipStream_t.
  [[nodiscard]] virtual void* stream() const = 0;

  /// Memory on the GPU, and host memory that it can copy while the caller goes on. Freeing either
  /// waits for the work that is queued.
  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate(int64_t bytes) = 0;
  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate_pinned(int64_t bytes) = 0;

  /// These queue a copy. Pinned memory must stay as it is until the copy is done.
  virtual void upload(void* to, const void* from, int64_t bytes) = 0;
  virtual void download(void* to, const void* from, int64_t bytes) = 0;
  virtual void fill(void* to, uint8_t value, int64_t bytes) = 0;

  /// Blocks until what is queued so far is done. Other streams go on.
  virtual void finish() = 0;
  /// Makes later work wait for what another device has queued so far, and does not block.
  virtual void follow(Device& other) = 0;

  struct Transfers {
    int64_t uploads;
    int64_t downloads;
  };

  /// The copies so far, which show whether tensors stay on the GPU.
  [[nodiscard]] virtual Transfers transfers() const = 0;
};

}  // namespace keel
