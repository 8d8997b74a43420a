// What an operation asks of a backend. A job is checked and complete; running it cannot fail.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/box.hpp"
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

using Job = std::variant<MomentsJob, MeterJob>;

/// A backend, which plans and runs jobs and knows nothing of operations.
class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual Backend backend() const = 0;
  /// Drops the plan, so that nothing runs until the next one.
  virtual void clear() = 0;
  virtual void plan(Job job) = 0;
  virtual void run(const Planes& input, void* output) = 0;
  virtual void remember(double weight) = 0;
  [[nodiscard]] virtual Statistics statistics() const = 0;
};

std::unique_ptr<Engine> make_engine(const Execution& execution);

}  // namespace keel
