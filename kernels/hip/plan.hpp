#pragma once

#include <deque>

#include "core/record.hpp"
#include "hip/launches.hpp"

namespace keel::hip {

/// Device or pinned memory that only grows, since freeing it waits for the whole GPU.
class Block {
 public:
  std::byte* reserve(Gpu& gpu, int64_t bytes, bool pinned = false) {
    if (bytes > size_) {
      *this = {};
      memory_ = pinned ? gpu.allocate_pinned(bytes) : gpu.allocate(bytes);
      size_ = bytes;
    }
    return memory_.get();
  }

 private:
  std::shared_ptr<std::byte> memory_;
  int64_t size_ = 0;
};

/// What an engine lends to its plans. Each plan takes the blocks that the last one had.
class Resources {
 public:
  explicit Resources(Gpu& device) : gpu(device) {}

  void begin_plan() { taken_ = 0; }

  template <class T>
  T* take(int64_t count) {
    if (taken_ == blocks_.size()) blocks_.emplace_back();
    return reinterpret_cast<T*>(blocks_[taken_++].reserve(gpu, count * sizeof(T)));
  }

  /// Null for no values.
  template <class T>
  const T* upload(const std::vector<T>& values) {
    if (values.empty()) return nullptr;
    T* memory = take<T>(std::ssize(values));
    gpu.upload(memory, values.data(), std::ssize(values) * sizeof(T));
    return memory;
  }

  void download(std::vector<double>& values, const double* memory) {
    if (values.empty()) return;
    gpu.download(values.data(), memory, std::ssize(values) * sizeof(double));
    gpu.finish();
  }

  Gpu& gpu;
  /// The statistics stay on the device until someone asks for them.
  Record record;
  Block recorded;

 private:
  std::deque<Block> blocks_;
  size_t taken_ = 0;
};

/// The elements of a view that a plan reads or writes.
struct Footprint {
  Operand view;
  Dims sizes;
  /// Of an input: its plane, counting the operand's after the input's three.
  size_t slot = 0;
};

/// A job that is ready to run on device memory.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual void run(const Buffers& buffers) = 0;
  [[nodiscard]] virtual Statistics statistics() const { return {}; }

  std::vector<Footprint> inputs;
  std::vector<Footprint> outputs;
};

inline const std::byte* bytes_of(const void* memory) {
  return static_cast<const std::byte*>(memory);
}

std::unique_ptr<Plan> make_plan(MomentsJob job, Resources& resources);
std::unique_ptr<Plan> make_plan(const MeterJob& job, Resources& resources);
std::unique_ptr<Plan> make_plan(const ArithJob& job, Resources& resources);
std::unique_ptr<Plan> make_plan(const DepthwiseJob& job, Resources& resources);

}  // namespace keel::hip
