// The leaf kernels of one instruction set. They work on pointers and counts, and cannot fail.
// This header holds plain data only: each instruction set's objects include it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/taps.hpp"
#include "keel/operation.hpp"

namespace keel::cpu {

/// The types that pass through float32, which are all but int32.
inline constexpr size_t kTypes = kTypeNames.size() - 1;
/// No kernel's vectors hold more floats than this.
inline constexpr int64_t kMaxLanes = 64;
/// The widest rows whose columns a kernel sums.
inline constexpr int64_t kMaxColumns = 2048;
/// Sums of this many 16-bit integers are exact in float32.
inline constexpr int64_t kMostSummedRows = 128;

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
  /// A third of it still fits. Stores to the cache and past it run side by side.
  bool caches_third = false;
  /// For kernels that take any types.
  Type in_type = Type::float32;
  Type out_type = Type::float32;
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
  alignas(64) std::byte bytes[3][sizeof(float) * (kMaxColumns + 4 * kMaxLanes + 16)];
};

/// The arguments of rescaled_sum, and whether the sums and the output are integers.
struct Rescale {
  double count;
  double zero_point;
  double ratio;
  bool exact;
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

/// A run's weights for blend_bytes. They add up exactly, and those after the last are 0.
struct ShortWeights {
  static constexpr int kMostTaps = 24;

  int16_t values[kMostTaps];
  /// The smallest power of two in whose steps the weights fit, so that many small ones stay
  /// precise.
  float unit;
};

/// With a `step` from pixel to pixel, of 1 or 3, three channels are stored as bytes and not floats.
struct ByteOutput {
  int64_t step = 0;
  Finish finish{};
};

/// Bilinear resizing of bytes. A group of outputs finds its taps in `windows` windows of the row,
/// each of which serves an equal share. The tables are padded to a multiple of 16 outputs.
struct PairRows {
  static constexpr int kWeightBits = 14;
  /// Set in each position, so that a byte shuffle by it leaves the high byte 0.
  static constexpr uint16_t kPositionFlag = 0x8000;

  const std::byte* in;
  int64_t in_stride;
  /// The bytes that a row has, and those from one pixel to the next.
  int64_t in_size;
  int64_t pixel_bytes;
  /// One or two taps for each row of the output.
  const Taps::Run* runs;
  const float* run_weights;
  int64_t rows;
  /// How many runs follow the first, in this call or later ones.
  int64_t later_rows;
  int64_t out_stride;
  ByteOutput bytes;

  int windows;
  const int32_t* starts;
  /// Two for each output. A position is that of the pixel, in the output's window.
  const uint16_t* positions;
  const int16_t* weights;
  int64_t columns;

  /// The output is the blend of the pixels' `byte`, times `gain`, plus `bias`.
  struct Channel {
    int16_t byte;
    float gain;
    float bias;
    std::byte* out;
  };
  int count;
  Channel channels[3];
  /// For blend_yuv: from the first channel's plane to the second's, if they have one each.
  int64_t plane_gap;
};

/// What an instruction set needs of the tables of a PairRows.
struct PairWindows {
  /// How far a window reaches, and how much of it is read whatever the positions.
  int64_t bytes;
  int64_t bytes_read;
  /// The outputs in a group. If bytes_read is 1, they must all lie in one window.
  int64_t outputs;
};

/// One output of a colour conversion: three weights and a constant, and then a clamp.
struct MixRow {
  float weights[4];
  float lowest;
  float highest;
  std::byte* out;
};

/// The arguments that turn moments into a mean and 1 / std.
struct Spread {
  double count;
  double to_variance;
  double epsilon;
  double min_std;
};

/// Rows that hold a value of each group. They have room for whole vectors.
struct GroupTile {
  /// Larger groups repay float64.
  static constexpr int64_t kMostRows = 16;

  const float* in;
  float* out;
  int64_t stride;
  int64_t count;
  int64_t groups;
};

/// Values that stand `step` apart.
struct Series {
  const double* values;
  int64_t step;
};

/// The arguments of fold() for a row of coefficients, and the factors that make them stored units.
struct FoldRow {
  Series mean;
  Series inverse_std;
  Series gain;
  Series bias;
  double gain_factor;
  double bias_factor;
  int64_t size;
};

/// Rows of adjacent values, or of one value each.
struct ArithRows {
  struct Side {
    const std::byte* data;
    int64_t row_stride;
    Type type;
    bool repeats;
  };

  Side in[2];
  std::byte* out;
  int64_t out_stride;
  Type out_type;
  int64_t rows;
  int64_t columns;
};

/// Rows of a 3×3 filter, whose border lies in memory. A row is `groups` runs of adjacent values.
struct FilterRows {
  /// The arrays of the table. The nine of weights come first.
  enum Array { kBias = 9, kBiasRest, kFactor, kArrays };
  /// For filter_bytes, the first three hold a row's int8 weights in each word, and kBias is int32.
  static constexpr int64_t kOverhang = 4 * kMaxLanes;

  const std::byte* in;
  int64_t in_stride;
  int64_t tap_across;
  int64_t tap_down;
  std::byte* out;
  int64_t out_stride;
  int64_t rows;
  int64_t columns;
  int64_t groups;
  int64_t in_group_stride;
  int64_t out_group_stride;
  /// The columns' channels repeat with this period, and each array goes on for kOverhang after it.
  /// With a period of 1, only the first entry counts.
  const float* table;
  int64_t table_stride;
  int64_t period;
  Rectifier rectifier;
};

/// The results for each byte, of functions that take turns.
struct ByteTables {
  static constexpr int64_t kLongestPeriod = 4;
  static constexpr int64_t kSize = 256;

  alignas(64) std::byte results[kLongestPeriod][kSize];
};

using ArithKernel = void (*)(const ArithRows&, const ArithFormula&, const Finish&);
using FilterKernel = void (*)(const FilterRows&, const Finish&);
using PixelKernel = void (*)(const AffineRows&, int64_t step, const Finish&);
using AffineKernel = void (*)(const AffineRows&, const Finish&);

struct MomentKernels {
  /// Without m2, and with it. They merge into moments that hold `seen` values each, and overwrite
  /// them if that is 0.
  void (*runs[2])(const RowSet&, int64_t columns, const RunTargets&);
  void (*columns[2])(const RowSet&, int64_t columns, MomentArrays, double seen, ColumnScratch&);
  /// For at most kMostSummedRows rows with no repeats. It writes whole vectors, and returns whether
  /// float32 was wide enough.
  bool (*column_sums)(const RowSet&, int64_t columns, float* sums, ColumnScratch&);
};

struct Kernels {
  Backend backend;

  /// To float32: by input type, and from float32 by activation.
  AffineKernel to_floats[kTypes];
  AffineKernel activate[4];
  /// Between any types, by activation.
  AffineKernel convert[4];
  /// From uint8 pixels of `step` bytes to planes: the rows are three adjacent channels. By output
  /// type, and null for most.
  PixelKernel affine_pixels[kTypes];

  /// By the size of a value, less 1.
  void (*copy[4])(Sheet<const std::byte> from, Sheet<std::byte> to, int64_t rows, int64_t columns);
  void (*swap_bytes)(std::byte* values, int64_t count);

  /// By the period, less 1. The size is a multiple of it, and the output may be the input.
  void (*look_up[ByteTables::kLongestPeriod])(const ByteTables&, const std::byte* in,
                                              std::byte* out, int64_t size);
  /// Whether that is faster than any arithmetic in float32.
  bool looks_up_vectors;

  MomentKernels moments[kTypes];
  void (*merge_moments)(MomentArrays into, double seen, MomentArrays from, double count,
                        int64_t size);
  void (*rescale_sums)(const double* sums, int64_t size, const Rescale&, float* means);
  /// The same, in place, for what column_sums gave. It takes whole vectors.
  void (*rescale_floats)(float* sums, int64_t size, const Rescale&);
  void (*standardize)(const GroupTile&, const Spread&);

  void (*finish_moments)(MomentArrays, int64_t size, const Spread&);
  /// Writes the three arrays of coefficients, each `spacing` floats after the last.
  void (*fold_coefficients)(const FoldRow&, float* out, int64_t spacing);

  void (*blend[kTypes])(const Blend&);
  /// For uint8, with weights for each output; null on most targets. It rounds the columns up to 64.
  void (*blend_bytes)(const Blend&, const ShortWeights*);
  void (*blend_pairs)(const PairRows&);
  /// With a channel of luma, two of chroma with as many windows, and three rows for mix. The
  /// outputs are those of the rows, with the luma's stride.
  void (*blend_yuv)(const PairRows& luma, const PairRows& chroma, const MixRow* rows);
  PairWindows pair_windows;
  /// From YUV to RGB with three rows, or to gray with one that has only weights. They may overwrite
  /// the inputs.
  void (*mix)(const std::byte* const in[3], const MixRow* rows, int count, int64_t size);

  /// By ArithFormula::Method.
  ArithKernel arith[4];
  /// For bytes or uint16 on both sides, where the op on stored values is the result: add, sub, min,
  /// max and absdiff to the same type, and comparisons of bytes.
  ArithKernel arith_stored;

  /// By input type: to the same type, and to float32.
  FilterKernel filter[kTypes][2];
  /// For uint8 and int8 with weights that fit int8; null but on x86 and aarch64.
  FilterKernel filter_bytes[2];
};

}  // namespace keel::cpu
