// What an operation asks of a backend. A job is checked and complete; running it cannot fail.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/box.hpp"
#include "core/taps.hpp"
#include "keel/geometry.hpp"
#include "keel/operation.hpp"

namespace keel {

/// A view on the axes of a job.
struct Operand {
  Type type = Type::float32;
  Dims strides{};
  int64_t offset = 0;
  Quantization quantization{};
  int bits = 0;
};

/// Values that broadcast over the axes of a job.
struct Supplied {
  std::vector<double> values;
  Dims strides{};
};

/// One plane of an image, whose strides are for the plane's own pixels.
struct Plane {
  Operand view;
  int64_t channels = 1;
};

/// A source that no single view can describe: planes, or pixels that are resized or converted.
struct Image {
  std::vector<Plane> planes;
  std::optional<Yuv> yuv{};
  bool swap_bytes = false;
  /// Which axes of the job these are. Any others count the items of a batch.
  size_t h = 1;
  size_t w = 2;
  size_t c = 3;

  /// Whether values are computed, and not only moved.
  bool sampled = false;
  Filter filter = Filter::bilinear;
  /// One for all items or, with an axis, one for each index of it until they run out.
  std::vector<Placement> placements{};
  std::optional<size_t> placement_axis{};
  /// Three channels may be reversed, or mixed into one.
  bool reversed = false;
  std::optional<std::array<float, 3>> gray_weights{};
  /// The stored value outside the placements, for each channel of the job.
  std::vector<float> pad{};
};

inline int64_t count_channels(const Image& image) {
  int64_t channels = 0;
  for (const Plane& plane : image.planes) channels += plane.channels;
  return channels;
}

/// How a plane is resized for a placement: across, and down.
inline std::pair<Stretch, Stretch> stretches_of(const Image& image, size_t plane,
                                                const Placement& placement) {
  const auto& [from, to] = placement;
  const bool chroma = image.yuv && plane > 0;
  const Yuv yuv = chroma ? *image.yuv : Yuv{.subsample_x = 1, .subsample_y = 1};
  return {{from.x, from.width, to.width, image.filter, chroma, yuv.subsample_x, yuv.cosited_x},
          {from.y, from.height, to.height, image.filter, chroma, yuv.subsample_y, yuv.cosited_y}};
}

/// y = activation((x - mean) / std * gain + bias), in real values.
struct Affine {
  /// Each is computed over the job's reduced axes unless it is supplied.
  std::optional<Supplied> mean{};
  std::optional<Supplied> std{};
  Supplied gain{{1}};
  Supplied bias{{0}};
  double epsilon = 0;
  double ddof = 0;
  double min_std = 0;
  Activation activation = Activation::none;
};

/// What Operation::statistics returns.
struct Report {
  Shape shape;
  /// Whether the spread is given as a variance without epsilon, and not as the std in use.
  bool variance = false;
};

/// source → moments, if any → coefficients → affine; or, without an affine, the means themselves.
struct MomentsJob {
  Dims shape{};
  AxisSet reduced{};
  /// With an image, only the type and the quantization of the input count.
  Operand input{};
  std::optional<Image> image{};
  Operand output{};
  std::optional<Affine> affine{};
  std::optional<Report> report{};
  bool smooth = false;
};

/// Whether the placements of a job's image leave part of the output uncovered.
inline bool has_padding(const MomentsJob& job) {
  const Image& image = *job.image;
  const auto fills = [&](const Placement& placement) {
    return placement.target == Rect{0, 0, job.shape[image.w], job.shape[image.h]};
  };
  const int64_t items = image.placement_axis ? job.shape[*image.placement_axis] : 1;
  return items != std::ssize(image.placements) || !std::ranges::all_of(image.placements, fills);
}

/// Means over a grid of zones, each plane averaged on its own. The axes are n, h, w and c.
struct MeterJob {
  Image image;
  Rect area;
  int64_t batch = 1;
  /// The sizes of the result: zones on h and w, and 1 on n or c if they are pooled.
  Dims shape{};
  Operand output{};
  std::optional<Report> report{};
  /// The steps between reported values.
  Dims report_strides{};
};

/// An op on each pair of elements. A stride of 0 broadcasts.
struct ArithJob {
  struct Argument {
    Operand view;
    size_t plane;
    bool swap_bytes;
  };

  struct Part {
    Dims shape;
    std::array<Argument, 2> arguments;
    Operand output;
  };

  ArithFormula formula{};
  std::vector<Part> parts;
  /// The operand's memory, unless each run brings it.
  std::vector<std::byte> constant;
};

/// rectify((bias_rest + sum(weight * x) + bias) * factor), for stored x. The axes are n, h, w and
/// c.
struct DepthwiseJob {
  static constexpr int kTaps = 9;

  struct Axis {
    int64_t in_size;
    int64_t out_size;
    int64_t stride;
    int64_t dilation;
    /// The padding before the first input.
    int64_t before;
  };

  /// For integer input, all but the last addition and the product are exact in float32.
  struct Channel {
    float weights[kTaps];
    float bias;
    float bias_rest;
    float factor;
  };

  int64_t batch;
  Axis down;
  Axis across;
  int64_t multiplier;
  /// Whether the border repeats the edge, and is not the zero point.
  bool replicates;
  std::vector<Plane> planes{};
  Operand output{};
  /// One for each channel of the output.
  std::vector<Channel> channels{};
  Rectifier rectifier{};
};

using Job = std::variant<MomentsJob, MeterJob, ArithJob, DepthwiseJob>;

/// The memory of a run.
struct Buffers {
  Planes input;
  Planes operand;
  std::byte* output;
};

/// A backend, which plans and runs jobs and knows nothing of operations.
class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual Backend backend() const = 0;
  /// Drops the plan, so that nothing runs until the next one.
  virtual void clear() = 0;
  virtual void plan(Job job) = 0;
  virtual void run(const Buffers& buffers) = 0;
  virtual void remember(double weight) = 0;
  [[nodiscard]] virtual Statistics statistics() const = 0;
};

std::unique_ptr<Engine> make_engine(const Execution& execution);

namespace cpu {
std::unique_ptr<Engine> make_engine(const Execution& execution);
}
namespace hip {
std::unique_ptr<Engine> make_engine(const Execution& execution);
}

/// Throws, and lists the backends that are present.
[[noreturn]] void refuse_backend(Backend backend, std::string_view reason);

template <class Plan>
Plan& planned(const std::unique_ptr<Plan>& plan) {
  if (!plan) throw Error("the operation has no plan; a reshape must succeed first");
  return *plan;
}

inline void check_has_memory(const void* plane) {
  if (plane == nullptr) throw Error("a run lacks the memory of a plane, or of the operand");
}

}  // namespace keel
