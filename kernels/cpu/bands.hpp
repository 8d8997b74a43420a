#pragma once

#include <memory>

#include "core/job.hpp"
#include "cpu/scratch.hpp"

namespace keel::cpu {

/// Rows of one item of an image.
struct BandRequest {
  const Planes& memory;
  /// The item's index on the job's axes, with 0 on h, w and c.
  Dims item;
  size_t placement;
  /// Counted in the placement's target.
  int64_t first_row;
  int64_t rows;
  int worker;
};

/// Makes a few rows of an image at a time, as one plane for each channel.
class Bands {
 public:
  virtual ~Bands() = default;

  /// The band's first value, which lasts until the worker's next band.
  virtual const std::byte* make(const BandRequest& request) = 0;

  Type type = Type::float32;
  int64_t most_rows = 1;
  int64_t row_stride = 0;
  int64_t channel_stride = 0;
};

/// For an image whose values only move.
std::unique_ptr<Bands> make_gatherer(const Kernels& kernels, const Image& image, int workers);

/// For one that is resized or converted.
std::unique_ptr<Bands> make_sampler(const Kernels& kernels, const Image& image, int workers);

inline int64_t count_channels(const Image& image) {
  int64_t channels = 0;
  for (const Plane& plane : image.planes) channels += plane.channels;
  return channels;
}

/// The first byte of an item in a plane.
inline const std::byte* item_start(const Image& image, size_t plane, const BandRequest& request) {
  const Operand& view = image.planes[plane].view;
  return static_cast<const std::byte*>(request.memory[plane]) + view.offset +
         dot(request.item, view.strides);
}

}  // namespace keel::cpu
