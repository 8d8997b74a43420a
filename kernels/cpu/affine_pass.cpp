#include "cpu/affine_pass.hpp"

#include <numeric>
#include <utility>

#include "core/limits.hpp"
#include "cpu/mover.hpp"
#include "cpu/tabulator.hpp"

namespace keel::cpu {
namespace {

enum : size_t { kIn, kOut, kCoefficient };

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kLongestPeriod = 256;
constexpr int64_t kWidestVector = 16;
constexpr int64_t kWidestBlock = 4 * kWidestVector;
/// An output this large would push itself out of the cache before anyone reads it.
constexpr int64_t kStreamBytes = 16 << 20;

/// Whether rows are so short that vectors had better run across them.
bool are_pixels(int64_t row_size, int64_t rows) {
  return row_size <= 4 ? rows > row_size : row_size < kWidestVector && rows >= 8 * row_size;
}

/// Copies coefficients with any strides into dense rows.
CoefficientArrays spread_out(const Kernels& kernels, const CoefficientArrays& from,
                             int64_t column_stride, int64_t row_stride, int64_t rows,
                             int64_t columns, Scratch& scratch) {
  auto& to = scratch.coefficients;
  const std::array sources{from.centre, from.gain, from.bias};
  for (size_t array = 0; array < sources.size(); ++array) {
    kernels.copy[kFloat - 1](
        {as_bytes(sources[array]), column_stride * kFloat, row_stride * kFloat},
        {as_bytes(to[array].data()), kFloat, columns * kFloat}, rows, columns);
  }
  return {to[0].data(), to[1].data(), to[2].data()};
}

}  // namespace

CoefficientArrays identity_coefficients() {
  // A bias of -0 keeps the sign of a zero.
  static constexpr float kCentre = 0, kGain = 1, kBias = -0.0F;
  return {&kCentre, &kGain, &kBias};
}

Finish finish_for(const Operand& output) {
  const auto [lowest, highest] = range_of(output.type, output.bits);
  return {.zero_point = output.quantization.zero_point, .lowest = lowest, .highest = highest};
}

Finish finish_for(const MomentsJob& job) {
  Finish finish = finish_for(job.output);
  finish.activation = job.affine->activation;
  finish.scale = static_cast<float>(1 / job.output.quantization.scale);
  const int64_t bytes = volume(job.shape) * size_of(job.output.type);
  finish.stream = bytes >= kStreamBytes;
  finish.caches_third = bytes < 3 * kStreamBytes;
  return finish;
}

struct AffinePass::Cursor {
  const std::byte* in;
  std::byte* out;
  CoefficientArrays coefficients;

  Cursor operator+(const Loops::Offsets& offsets) const {
    return {in + offsets[kIn], out + offsets[kOut], coefficients + offsets[kCoefficient]};
  }

  [[nodiscard]] Cursor along(const Axis& axis, int64_t steps) const {
    const auto& stride = axis.stride;
    return *this +
           Loops::Offsets{stride[kIn] * steps, stride[kOut] * steps, stride[kCoefficient] * steps};
  }
};

AffinePass::AffinePass(const Kernels& kernels, Type in, Type out, const Finish& finish)
    : kernels_(&kernels), in_size_(size_of(in)), out_size_(size_of(out)), finish_(finish) {
  if (in == Type::uint8 && finish.activation == Activation::none) {
    from_pixels_ = kernels.affine_pixels[index_of(out)];
  }
  finish_.in_type = in;
  finish_.out_type = out;
  cached_finish_ = finish_;
  cached_finish_.stream = false;
  const auto activation = static_cast<size_t>(finish.activation);
  kernel_ = kernels.convert[activation];
  if (out != Type::float32) return;
  if (in == Type::float32) kernel_ = kernels.activate[activation];
  if (finish.activation == Activation::none) kernel_ = kernels.to_floats[index_of(in)];
}

void AffinePass::run(Loops loops, const std::byte* in, std::byte* out,
                     const CoefficientArrays& coefficients, Scratch& scratch) const {
  loops.simplify();
  if (const auto copies = plan_copies(loops)) {
    loops.take(loops.rank() - 1);
    run(loops, in, out, coefficients, scratch);
    return move_values(*kernels_, out_size_, *copies, out, out);
  }
  const bool bytes = in_size_ == 1 && out_size_ == 1;
  if (bytes && kernels_->looks_up_vectors && look_up(loops, in, out, coefficients)) return;
  const Cursor start{in, out, coefficients};
  if (is_periodic(loops)) return run_periodic(loops, start, scratch);
  const std::pair<Axis, Axis> sheet = take_sheet(loops);
  loops.for_each(
      [&](const auto& at) { run_sheet(sheet.first, sheet.second, start + at, scratch); });
}

/// Returns false, having done nothing, if the coefficients vary too much for tables.
bool AffinePass::look_up(const Loops& loops, const std::byte* in, std::byte* out,
                         const CoefficientArrays& coefficients) const {
  auto tabulator = Tabulator::of(loops);
  if (!tabulator) {
    // Bytes that change their layout are moved first, and looked up where they land.
    tabulator = Tabulator::of(loops.through<3>({kOut, kOut, kCoefficient}));
    if (!tabulator) return false;
    move_values(*kernels_, 1, loops.through<2>({kOut, kIn}), out, in);
    in = out;
  }
  tabulator->run(*kernels_, in, out, [&](int64_t at, const std::byte* from, std::byte* to) {
    kernel_({from, 0, to, 0, coefficients + at, 0, false, 1, ByteTables::kSize}, cached_finish_);
  });
  return true;
}

bool AffinePass::is_dense(const Axis& axis, int64_t inner_size) const {
  return axis.stride[kIn] == inner_size * in_size_ && axis.stride[kOut] == inner_size * out_size_;
}

/// If the outermost loop gives the same long runs at each step, as in padding, the loops that copy
/// its first step to the others. Floats are made as fast as they are copied.
std::optional<Nest<2>> AffinePass::plan_copies(const Loops& loops) const {
  if (loops.rank() < 2 || out_size_ == kFloat) return std::nullopt;
  const Axis& repeats = loops[loops.rank() - 1];
  if (repeats.stride[kIn] != 0 || repeats.stride[kCoefficient] != 0) return std::nullopt;
  Nest<2> copies = loops.through<2>({kOut, kOut});
  copies.take(loops.rank() - 1);
  copies.origin[0] += repeats.stride[kOut];
  copies.simplify();
  if (copies[0].stride[0] != out_size_ || copies[0].size < kWidestBlock) return std::nullopt;
  copies.add(repeats.size - 1, {repeats.stride[kOut], 0});
  return copies;
}

/// Whether memory is one long run whose coefficients repeat with a short period, as in nhwc.
bool AffinePass::is_periodic(const Loops& loops) const {
  if (loops.rank() < 2) return false;
  const int64_t period = loops[0].size;
  // Padded rows share one pattern.
  const int64_t runs = loops.rank() > 2 && loops[2].stride[kCoefficient] == 0 ? loops[2].size : 1;
  return period <= kLongestPeriod && period % kWidestBlock != 0 && is_dense(loops[0], 1) &&
         is_dense(loops[1], period) && loops[1].stride[kCoefficient] == 0 &&
         loops[1].size * runs >= kWidestBlock;
}

void AffinePass::run_periodic(Loops& loops, const Cursor& start, Scratch& scratch) const {
  const Axis period = loops.take(0);
  const int64_t total = period.size * loops.take(0).size;
  const int64_t cycle = std::lcm(period.size, period.size <= 64 ? kWidestBlock : kWidestVector);
  const int64_t columns = std::min(total, round_up(kLongestPeriod / 2, cycle));
  const float* repeated = nullptr;
  CoefficientArrays pattern{};
  loops.for_each([&](const auto& offsets) {
    const Cursor at = start + offsets;
    if (repeated != at.coefficients.centre) {
      repeated = at.coefficients.centre;
      pattern = spread_out(*kernels_, at.coefficients, period.stride[kCoefficient], 0,
                           columns / period.size, period.size, scratch);
    }
    const auto run_from = [&](int64_t first, int64_t rows, int64_t width) {
      if (rows * width == 0) return;
      kernel_({at.in + first * in_size_, columns * in_size_, at.out + first * out_size_,
               columns * out_size_, pattern, 0, true, rows, width},
              finish_);
    };
    run_from(0, total / columns, columns);
    run_from(total - total % columns, 1, total % columns);
  });
}

/// Takes the axis that vectors run along, and the axis of their rows.
std::pair<AffinePass::Axis, AffinePass::Axis> AffinePass::take_sheet(Loops& loops) const {
  if (loops.rank() == 0) return {{1, {in_size_, out_size_, 0}}, loops.take(0)};
  size_t innermost_out = 0;
  for (size_t axis = 1; axis < loops.rank(); ++axis) {
    if (std::abs(loops[axis].stride[kOut]) < std::abs(loops[innermost_out].stride[kOut])) {
      innermost_out = axis;
    }
  }
  const bool in_pixels = loops.rank() > 1 && are_pixels(loops[0].size, loops[1].size);
  const Axis second = loops.take(in_pixels || innermost_out == 0 ? 1 : innermost_out);
  const Axis first = loops.take(0);
  // In a transposition, the narrower type is the one that moves, unless that makes rows short or
  // moves the coefficients too.
  const bool moves_coefficients =
      first.stride[kCoefficient] == 1 && second.stride[kCoefficient] > 1;
  const bool along_output =
      innermost_out != 0 && !moves_coefficients &&
      (std::min(first.size, second.size) < kWidestBlock ? second.size > first.size
                                                        : in_size_ <= out_size_);
  return in_pixels || along_output ? std::pair{second, first} : std::pair{first, second};
}

bool AffinePass::is_pixels_to_planes(const Axis& x, const Axis& y) const {
  return from_pixels_ != nullptr && y.size == 3 && y.stride[kIn] == 1 &&
         (x.stride[kIn] == 3 || x.stride[kIn] == 4) && x.stride[kOut] == out_size_ &&
         x.stride[kCoefficient] == 0;
}

void AffinePass::run_sheet(const Axis& x, const Axis& y, const Cursor& at, Scratch& scratch) const {
  if (is_pixels_to_planes(x, y)) {
    return from_pixels_({at.in, 1, at.out, y.stride[kOut], at.coefficients, y.stride[kCoefficient],
                         false, y.size, x.size},
                        x.stride[kIn], finish_);
  }
  const bool in_place = is_dense(x, 1) && (x.stride[kCoefficient] & ~1) == 0;
  if (in_place) return run_tile(x, y, at, scratch);

  constexpr int64_t kSide = 64;
  // With more rows than this, the processor loses track of where each is heading.
  constexpr int64_t kMostStreams = 32;
  const int64_t most = kTileSize * kFloat /
                       std::max({x.stride[kIn] != in_size_ ? in_size_ : 1,
                                 x.stride[kOut] != out_size_ ? out_size_ : 1,
                                 (x.stride[kCoefficient] & ~1) != 0 ? kFloat : 1});
  const int64_t rows = divide_up(y.size, divide_up(y.size, std::max(kMostStreams, most / x.size)));
  const int64_t columns = rows * x.size <= most ? x.size : most / rows / kSide * kSide;
  for (int64_t column = 0; column < x.size; column += columns) {
    for (int64_t row = 0; row < y.size; row += rows) {
      run_tile({std::min(columns, x.size - column), x.stride},
               {std::min(rows, y.size - row), y.stride}, at.along(y, row).along(x, column),
               scratch);
    }
  }
}

/// Rows that lie back to back, with their coefficients, become one.
AffineRows AffinePass::joined(AffineRows rows) const {
  if (rows.in_stride == rows.columns * in_size_ && rows.out_stride == rows.columns * out_size_ &&
      rows.coefficient_stride == (rows.per_column ? rows.columns : 0)) {
    rows.columns *= std::exchange(rows.rows, 1);
  }
  return rows;
}

/// Whatever is not adjacent along x goes through a tile in which it is.
void AffinePass::run_tile(const Axis& x, const Axis& y, const Cursor& at, Scratch& scratch) const {
  AffineRows rows{at.in,
                  y.stride[kIn],
                  at.out,
                  y.stride[kOut],
                  at.coefficients,
                  y.stride[kCoefficient],
                  x.stride[kCoefficient] != 0,
                  y.size,
                  x.size};
  if (x.stride[kIn] != in_size_) {
    std::byte* tile = as_bytes(scratch.in.data());
    rows.in = tile;
    rows.in_stride = x.size * in_size_;
    kernels_->copy[in_size_ - 1]({at.in, x.stride[kIn], y.stride[kIn]},
                                 {tile, in_size_, rows.in_stride}, y.size, x.size);
  }
  if (rows.per_column && x.stride[kCoefficient] != 1) {
    const bool shared = y.stride[kCoefficient] == 0;
    rows.coefficients = spread_out(*kernels_, at.coefficients, x.stride[kCoefficient],
                                   y.stride[kCoefficient], shared ? 1 : y.size, x.size, scratch);
    rows.coefficient_stride = shared ? 0 : x.size;
  }
  if (x.stride[kOut] == out_size_) return kernel_(joined(rows), finish_);
  rows.out = as_bytes(scratch.out.data());
  rows.out_stride = x.size * out_size_;
  kernel_(joined(rows), cached_finish_);
  kernels_->copy[out_size_ - 1]({rows.out, out_size_, rows.out_stride},
                                {at.out, x.stride[kOut], y.stride[kOut]}, y.size, x.size);
}

}  // namespace keel::cpu
