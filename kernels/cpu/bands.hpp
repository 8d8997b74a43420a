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

/// Rows of adjacent floats, a plane for each channel.
struct FloatPlanes {
  std::byte* data;
  int64_t row_stride;
  int64_t channel_stride;
  /// If there are any, they are applied on the way; channel c has those at c * coefficient_stride.
  CoefficientArrays coefficients{};
  int64_t coefficient_stride = 0;
  /// What stands in place of the floats, for bands that write bytes.
  ByteOutput bytes{};

  /// The planes from a channel on.
  [[nodiscard]] FloatPlanes from(int64_t channel) const {
    FloatPlanes rest = *this;
    rest.data += channel * channel_stride;
    if (coefficients.gain != nullptr)
      rest.coefficients = coefficients + channel * coefficient_stride;
    return rest;
  }

  /// The gain and the bias of a channel, for samples that are not centred first.
  [[nodiscard]] std::pair<float, float> line(int64_t channel) const {
    if (coefficients.gain == nullptr) return {1, 0};
    const auto [centre, gain, bias] = coefficients + channel * coefficient_stride;
    return {*gain, *bias - *centre * *gain};
  }
};

/// Makes a few rows of an image at a time, as one plane for each channel.
class Bands {
 public:
  virtual ~Bands() = default;

  /// The band's first value, which lasts until the worker's next band.
  virtual const std::byte* make(const BandRequest& request) = 0;

  /// If `writes`: makes any number of rows straight into an output, which saves a pass.
  virtual void write(const BandRequest& /*request*/, const FloatPlanes& /*output*/) {}

  bool writes = false;
  bool writes_bytes = false;
  Type type = Type::float32;
  int64_t most_rows = 1;
  int64_t row_stride = 0;
  int64_t channel_stride = 0;
};

/// For an image whose values only move.
std::unique_ptr<Bands> make_gatherer(const Kernels& kernels, const Image& image, int workers);

/// For one that is resized or converted.
std::unique_ptr<Bands> make_sampler(const Kernels& kernels, const Image& image, int workers);

/// The first byte of an item in a plane.
inline const std::byte* item_start(const Image& image, size_t plane, const BandRequest& request) {
  const Operand& view = image.planes[plane].view;
  return static_cast<const std::byte*>(request.memory[plane]) + view.offset +
         dot(request.item, view.strides);
}

}  // namespace keel::cpu
