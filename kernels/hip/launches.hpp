// All that libkeel, which plans, and the module, which holds the device code, know of each other.
#pragma once

#include <functional>

#include "core/job.hpp"
#include "core/taps.hpp"
#include "hip/strips.hpp"

namespace keel::hip {

inline constexpr int kBlock = 256;

/// How steps of an output are stored.
struct Encoding {
  Encoding() = default;
  explicit Encoding(const Operand& view)
      : type(view.type),
        zero_point(view.quantization.zero_point),
        range(range_of(type, view.bits)) {}

  Type type = Type::float32;
  int zero_point = 0;
  Range range{};
};

/// The moments of `count` values.
struct Partial {
  Moments moments;
  double count;
};

/// Takes the moments of each cell over a chunk of the rows. A cell lies in one group.
struct MomentsLaunch {
  enum : size_t { kIn, kCentre };
  /// The loads that a thread has under way.
  static constexpr int kAhead = 8;
  /// For a thread, so that squares of bytes add up in 31 bits.
  static constexpr int64_t kMostRows = 1 << 14;

  const std::byte* in;
  Type type;
  bool has_spread;
  /// Whether SampleLaunch has marked padding, which is left out.
  bool has_padding;
  /// If there are any, they are subtracted first.
  const double* centres;
  /// A thread takes `width` adjacent cells: 1 or kPack.
  Walk<2> cells;
  int width;
  Walk<2> rows;
  /// A block has `down` threads for each of `across` neighbouring steps of `cells`, so many times.
  Divisor across;
  Divisor down;
  uint32_t times;
  /// Chunks take turns, with kAhead rows for each thread.
  Divisor chunks;
  /// By chunk, and then by cell.
  Partial* partials;

  [[nodiscard]] int64_t blocks() const {
    return divide_up(cells.count, across.value * times) * chunks.value;
  }
};

/// Aligned, so that one load reads it.
struct alignas(16) Entry : Coefficients {};

/// Makes a dense table of coefficients.
struct FoldLaunch {
  enum : size_t { kEntry, kMean, kInverseStd, kGain, kBias };

  /// Those of one group follow each other.
  Walk<5> entries;
  const double* means;
  const double* inverse_stds;
  const double* gains;
  const double* biases;
  double gain_factor;
  double bias_factor;
  Entry* table;
};

/// Merges the partials of each group, and makes its mean or what its coefficients need.
struct GroupsLaunch {
  enum : size_t { kGroup, kPartial, kCentre, kOut };

  const Partial* partials;
  Walk<4> groups;
  Walk<1> members;
  /// The threads that share a group: a power of two, up to a block.
  Divisor team;
  Quantization input;

  /// For a mean.
  std::byte* out;
  Encoding encoding;
  double out_scale;

  /// For an affine step: stored means, and 1 / std if that is computed.
  double* means;
  double* inverse_stds;
  const double* centres;
  double epsilon;
  double ddof;
  double min_std;
  /// Each team also folds so many entries, unless that has a launch of its own.
  uint32_t entries_in_group;
  FoldLaunch fold;

  /// Null unless they are reported or smoothed.
  double* recorded_means;
  double* recorded_spreads;
  bool records_variance;
  double weight;
};

struct AffineLaunch {
  enum : size_t { kOut, kIn, kEntry };

  Strips strips;
  const std::byte* in;
  Type type;
  const Entry* table;
  Activation activation;
  /// Multiplies the result of an activation.
  float scale;
  std::byte* out;
  Encoding encoding;
};

/// Up to three planes of an image. A plane's channels follow those of the one before it.
struct ImageView {
  struct Plane {
    const std::byte* data;
    int64_t channels;
    int64_t row_stride;
    int64_t pixel_stride;
    int64_t channel_stride;
  };

  Plane planes[3];
  Type type;
  bool swap_bytes;
  bool is_yuv;
  /// A ColourMatrix.
  double matrix[3][4];
  double highest;
};

/// Resizes and converts an image.
struct SampleLaunch {
  /// The first three are the planes'.
  enum : size_t { kOut = 3, kEntry, kPlacement };
  /// A NaN that no sample is.
  static constexpr uint32_t kPaddingMark = 0xFFFFFFFF;
  enum class Padding { filled, marked, filled_alone };

  /// Runs count from the plane's first sample.
  struct Fitting {
    Rect target;
    /// Where the runs start, across and down, for the first plane and for the others.
    int64_t runs[2][2];
  };

  ImageView image;
  Walk<6> items;
  Divisor width;
  Divisor height;
  int64_t channels;
  const Fitting* fittings;
  int64_t fitting_count;
  const Taps::Run* runs;
  const float* weights;
  bool reversed;
  bool mixes_gray;
  bool repeats;
  float gray_weights[3];
  const float* pad;
  Padding padding;
  /// Whether no run has more than two taps.
  bool has_short_runs;

  /// With a table, samples go through it to the job's output. Without, they are stored as they are.
  const Entry* table;
  /// For x, y and the channel.
  int64_t entry_strides[3];
  int64_t out_strides[3];
  std::byte* out;
  Encoding encoding;
};

/// Sums a chunk of a zone of a channel with each team of lanes, and then makes the zones' means.
struct MeterLaunch {
  ImageView image;
  int64_t item_strides[3];
  /// Of a luma position, for the chroma sample under it.
  int chroma_shift_x;
  int chroma_shift_y;
  Rect area;
  int64_t batch;
  int64_t channels;
  int64_t chunks;
  /// These are by n, h, w and c.
  int64_t shape[4];
  int64_t out_strides[4];
  int64_t report_strides[4];
  /// By item, zone, channel and chunk.
  double* sums;
  Quantization input;
  std::byte* out;
  Encoding encoding;
  double out_scale;
  double* report;
};

struct ArithLaunch {
  enum : size_t { kOut, kFirst, kSecond };

  Strips strips;
  const std::byte* in[2];
  Type types[2];
  bool swap_bytes[2];
  ArithFormula formula;
  std::byte* out;
  Encoding encoding;
};

struct DepthwiseLaunch {
  /// kIn steps through the batch and the channels only; the others count.
  enum : size_t { kOut, kIn, kRow, kColumn, kChannel };

  /// The rows that a thread makes. They share their inputs if the stride is one or two dilations.
  static constexpr int rows_for(int64_t stride, int64_t dilation) {
    return stride == dilation ? 6 : stride == 2 * dilation ? 3 : 1;
  }

  Walk<5> outputs;
  const std::byte* in;
  Type type;
  int64_t row_stride;
  int64_t pixel_stride;
  DepthwiseJob::Axis down;
  DepthwiseJob::Axis across;
  int64_t out_row_stride;
  bool replicates;
  float zero_point;
  const DepthwiseJob::Channel* channels;
  Rectifier rectifier;
  std::byte* out;
  Encoding encoding;
};

using Launch = std::variant<MomentsLaunch, GroupsLaunch, FoldLaunch, AffineLaunch, SampleLaunch,
                            MeterLaunch, ArithLaunch, DepthwiseLaunch>;

/// A device as the backend sees it.
class Gpu : public Device {
 public:
  /// Whether this is memory on a GPU. Throws if it is on another one.
  [[nodiscard]] virtual bool holds(const void* memory) const = 0;
  virtual void launch(const Launch& launch) = 0;
  /// A function that blocks until what is queued so far is done.
  [[nodiscard]] virtual std::function<void()> mark() = 0;
};

struct Module {
  /// Of the build, since these types are no stable interface.
  const char* version;
  int (*count_devices)();
  std::shared_ptr<Gpu> (*open)(int id, void* stream);
};

extern "C" KEEL_API const Module* keel_hip_module();

}  // namespace keel::hip
