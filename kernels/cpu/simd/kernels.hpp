// The leaf kernels of one instruction set. They work on pointers and counts, and cannot fail.
// This header holds plain data only: each instruction set's objects include it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/taps.hpp"
#include "keel/operation.hpp"

namespace keel::cpu {

inline constexpr size_t kTypes = kTypeNames.size();
/// No kernel's vectors hold more floats than this.
inline constexpr int64_t kMaxLanes = 64;
/// The widest rows that column_moments takes.
inline constexpr int64_t kMaxColumns = 2048;

/// y = (x - centre) * gain + bias
struct CoefficientArrays {
  const float* centre;
  const float* gain;
  const float* bias;
};

/// What follows the affine step.
struct Finish {
  Activation activation = Activation::none;
  /// Multiplies the result of an activation; without one, it is part of the coefficients.
  float scale = 1;
  /// For integer output: what is added after rounding, and the limits of the sum.
  int32_t zero_point = 0;
  int32_t lowest = 0;
  int32_t highest = 0;
  /// The output is too large for the cache, so stores may bypass it.
  bool stream = false;
};

/// Rows of adjacent values. The coefficients of a row start `coefficient_stride` after the last's.
struct AffineRows {
  const std::byte* in;
  int64_t in_stride;
  std::byte* out;
  int64_t out_stride;
  CoefficientArrays coefficients;
  int64_t coefficient_stride;
  /// Whether each column has its own coefficients, and not just each row.
  bool per_column;
  int64_t rows;
  int64_t columns;
};

/// Two axes of memory, with byte strides.
template <class Byte>
struct Sheet {
  Byte* data;
  int64_t column_stride;
  int64_t row_stride;
};

/// Moments side by side. Without `m2`, only sums are wanted.
struct MomentArrays {
  double* sum;
  double* m2;
};

/// Rows of adjacent values: `count` of them `stride` apart, and that `repeats` times.
struct RowSet {
  const std::byte* first;
  int64_t count;
  int64_t stride;
  int64_t repeats;
  int64_t repeat_stride;
};

/// Where each row's moments go, and how many values are there already.
struct RunTargets {
  MomentArrays moments;
  int64_t stride;
  double seen;
  double seen_step;
};

struct ColumnScratch {
  alignas(64) std::byte bytes[4][sizeof(float) * (kMaxColumns + 4 * kMaxLanes + 16)];
};

/// The arguments of rescaled_mean, and whether the output is an integer.
struct Rescale {
  double count;
  double zero_point;
  double ratio;
  bool round;
};

/// Outputs that are weighted sums of rows.
struct Blend {
  const std::byte* in;
  int64_t in_stride;
  const Taps::Run* runs;
  const float* weights;
  float* out;
  int64_t out_stride;
  int64_t outputs;
  int64_t columns;
};

/// Bilinear resizing of bytes. Four outputs in a row find their pairs of taps in `windows`
/// windows of 16 bytes. The tables and the outputs are padded to a multiple of 16 columns.
struct PairRow {
  static constexpr int kWeightBits = 14;

  const std::byte* upper;
  const std::byte* lower;
  float lower_weight;
  int windows;
  int channels;
  /// The byte of a pixel that each channel is.
  uint8_t channel_bytes[3];
  /// For each 16 outputs and each window: where its four copies start, and 16 pairs of positions
  /// in them, as 16-bit numbers whose unused bytes have the top bit set.
  const int32_t* starts;
  const uint32_t* positions;
  const int16_t* weights;
  float* out[3];
  int64_t columns;
};

/// A ColourMatrix in float32. Nothing is clamped unless `lowest` is below `highest`.
struct Mix {
  float rows[3][4];
  float lowest;
  float highest;
};

using AffineKernel = void (*)(const AffineRows&, const Finish&);

struct Kernels {
  Backend backend;

  /// By input and output type; null for pairs that take two steps through float32.
  AffineKernel affine[kTypes][kTypes];
  /// From float32, by output type.
  AffineKernel activate[kTypes];
  /// From uint8 pixels of `step` bytes to float32 planes: the rows are three adjacent channels.
  void (*affine_pixels)(const AffineRows&, int64_t step);

  /// By the size of a value, less 1.
  void (*copy[4])(Sheet<const std::byte> from, Sheet<std::byte> to, int64_t rows, int64_t columns);
  void (*swap_bytes)(std::byte* values, int64_t count);

  /// These merge into moments that hold `seen` values each, and overwrite them if that is 0.
  void (*run_moments[kTypes])(const RowSet&, int64_t columns, const RunTargets&);
  void (*column_moments[kTypes])(const RowSet&, int64_t columns, MomentArrays, double seen,
                                 ColumnScratch&);
  void (*merge_moments)(MomentArrays into, double seen, MomentArrays from, double count,
                        int64_t size);
  void (*rescale_sums)(const double* sums, int64_t size, const Rescale&, float* means);

  void (*blend[kTypes])(const Blend&);
  void (*blend_pairs)(const PairRow&);
  /// In place; null `out` planes are not wanted.
  void (*mix)(const Mix&, float* const in[3], float* const out[3], int64_t size);
};

}  // namespace keel::cpu
