#pragma once

#include <span>

#include "core/taps.hpp"
#include "cpu/bands.hpp"

namespace keel::cpu {

/// Channels of one plane that are resized together.
struct PixelFormat {
  Type type;
  int64_t channels;
  int64_t channel_stride;
  int64_t pixel_stride;
  int64_t row_stride;
  bool swap_bytes;
};

/// Whether the channels lie close enough to each other to be read as rows of pixels.
bool is_interleaved(const PixelFormat& format);

/// Resizes the pixels of one plane.
class Resizer {
 public:
  /// The general way transposes this many rows, so that both passes blend whole vectors.
  static constexpr int64_t kBandRows = 16;

  Resizer(const Kernels& kernels, const PixelFormat& format, const Stretch& across,
          const Stretch& down);

  /// Whether bytes are resized a row at a time, with no scratch.
  [[nodiscard]] bool takes_pairs() const { return windows_ != 0; }
  [[nodiscard]] int64_t scratch_bytes() const;

  /// `plane` is pixel (0, 0). Unless it takes pairs, at most kBandRows rows and no coefficients.
  void run(const std::byte* plane, int64_t first_row, int64_t rows, const FloatPlanes& out,
           std::byte* scratch) const;

  /// Gives luma and chroma as many windows each, and returns whether blend_yuv can take them.
  static bool pair_up(Resizer& luma, Resizer& chroma);

  /// If it takes pairs, the kernel's arguments.
  [[nodiscard]] PairRows pairs(const std::byte* plane, int64_t first_row, int64_t rows,
                               const FloatPlanes& out) const;

 private:
  bool plan_pairs(int windows);
  [[nodiscard]] const std::byte* origin_of(const std::byte* plane) const;
  void run_general(const std::byte* origin, std::span<const Taps::Run> rows, const FloatPlanes& out,
                   std::byte* scratch) const;

  /// Where a channel lies in its pixel, in values.
  [[nodiscard]] int64_t slot_of(int64_t channel) const;

  const Kernels* kernels_;
  PixelFormat format_;
  Taps across_;
  Taps down_;
  /// Rows that the kernels cannot read as they lie are copied first.
  bool gathers_;
  /// The values from one pixel to the next, and in a row of the source.
  int64_t step_;
  int64_t span_;

  /// For the rows of bytes, if the general way can blend them as integers.
  std::vector<ShortWeights> short_weights_;

  int windows_ = 0;
  std::vector<int32_t> starts_;
  std::vector<uint16_t> positions_;
  std::vector<int16_t> pair_weights_;
};

}  // namespace keel::cpu
