// Runs an ArithJob in tiles. A side that does not lie as the kernel reads it is copied to a tile
// first, and stays there while it repeats.
#include "cpu/affine_pass.hpp"
#include "cpu/mover.hpp"
#include "cpu/plan.hpp"
#include "cpu/tabulator.hpp"

namespace keel::cpu {
namespace {

using Op = Arith::Op;

enum : size_t { kOut, kFirst, kSecond, kSides };

constexpr int64_t kTileBytes = kTileSize * sizeof(float);
/// Shorter rows than this are run together.
constexpr int64_t kShortestRow = 256;
constexpr int64_t kShortestPaddedRow = 64;
/// The values of a task, which is what a thread takes.
constexpr int64_t kTaskSize = 128 << 10;

ArithKernel choose_kernel(const Kernels& kernels, const ArithJob& job) {
  const ArithFormula& formula = job.formula;
  const auto& [first, second] = job.parts.front().arguments;
  const Operand& output = job.parts.front().output;
  const Type type = first.view.type;
  const Op op = formula.op;
  const bool alike =
      formula.method == ArithFormula::Method::floats && second.view.type == type &&
      (compares(op) ? size_of(type) == 1 : output.type == type && type <= Type::uint16) &&
      formula.gain[0] == 1 && formula.gain[1] == 1 && formula.factor == 1 &&
      formula.zero[0] == formula.zero[1];
  const int zero = output.quantization.zero_point;
  const bool stored =
      compares(op) || ((op == Op::min || op == Op::max) && zero == formula.zero[0]) ||
      ((op == Op::sub || op == Op::absdiff || (op == Op::add && formula.zero[0] == 0)) &&
       zero == 0);
  return alike && stored ? kernels.arith_stored
                         : kernels.arith[static_cast<size_t>(formula.method)];
}

bool tables_pay(const Kernels& kernels, const ArithJob& job) {
  const ArithJob::Part& part = job.parts.front();
  return size_of(part.arguments[0].view.type) == 1 && size_of(part.output.type) == 1 &&
         (kernels.looks_up_vectors || job.formula.op == Op::pow);
}

/// How one side of a part meets the kernel.
struct Side {
  Type type;
  bool swap_bytes;
  int64_t offset;
  Dims strides{};
  bool staged = false;
  bool repeats = false;
};

/// A part of the job, with its merged axes in the order of a tile: the last is the innermost.
class Tiling {
 public:
  explicit Tiling(const ArithJob::Part& part)
      : sides{Side{part.output.type, false, part.output.offset}, to_side(part.arguments[0]),
              to_side(part.arguments[1])} {
    Nest<kSides> loops(part.shape, {&part.output.strides, &part.arguments[0].view.strides,
                                    &part.arguments[1].view.strides});
    loops.simplify();
    order_axes(loops);
    shape.fill(1);
    for (size_t side = 0; side < kSides; ++side) sides[side].offset += loops.origin[side];
    for (size_t axis = 0; axis < loops.rank(); ++axis) {
      shape[kColumns - axis] = loops[axis].size;
      for (size_t side = 0; side < kSides; ++side) {
        sides[side].strides[kColumns - axis] = loops[axis].stride[side];
      }
    }
    plan_tile();
  }

  static constexpr size_t kColumns = kJobRank - 1;
  static constexpr size_t kRows = kJobRank - 2;

  std::array<Side, kSides> sides;
  Dims shape{};
  Dims tile{};
  Dims task{};
  /// Whether the kernel takes a whole tile as one row.
  bool flat = false;

 private:
  static Side to_side(const ArithJob::Argument& argument) {
    return {argument.view.type, argument.swap_bytes, argument.view.offset};
  }

  void order_axes(Nest<kSides>& loops) const {
    if (loops.rank() < 2) return;
    for (size_t side = 0; side < kSides; ++side) {
      const int64_t size = size_of(sides[side].type);
      const int64_t inner = loops[0].stride[side];
      const int64_t next = loops[1].stride[side];
      // Pixels become planes, unless each side has them back to back, or has only one.
      if (loops[0].size <= 4 && loops[1].size > 4 && next != 0 && inner != 0 &&
          (inner != size || next != size * loops[0].size)) {
        return std::swap(loops[0], loops[1]);
      }
    }
    for (size_t side = kFirst; side < kSides; ++side) {
      // The rows of a tile are the axis that a transposed side lies along.
      for (size_t axis = 2; axis < loops.rank(); ++axis) {
        if (std::abs(loops[axis].stride[side]) == size_of(sides[side].type)) {
          return std::swap(loops[1], loops[axis]);
        }
      }
    }
  }

  /// The innermost axes that hold up to `most` values, with at least `least` on each.
  [[nodiscard]] Dims innermost(int64_t most, size_t outermost, const Dims& least) const {
    Dims sizes = least;
    for (size_t axis = kJobRank; axis-- > outermost;) {
      const int64_t steps = std::max<int64_t>(1, most / volume(sizes));
      const bool whole = least[axis] * steps >= shape[axis];
      sizes[axis] = whole ? shape[axis] : least[axis] * (steps > 64 ? steps / 64 * 64 : steps);
      if (!whole) break;
    }
    return sizes;
  }

  /// Whether the kernel could read each row where it lies, but a tile only from a copy.
  [[nodiscard]] bool has_padded_rows() const {
    const auto is_legible = [](const Side& side) {
      return side.strides[kColumns] == 0 || side.strides[kColumns] == size_of(side.type);
    };
    const Side& input = sides[kFirst];
    return input.strides[kRows] > shape[kColumns] * size_of(input.type) &&
           std::ranges::all_of(sides, is_legible);
  }

  void plan_tile() {
    int64_t widest = 1;
    for (const Side& side : sides) widest = std::max(widest, size_of(side.type));
    const Dims ones = to_dims({}, 1);
    flat = shape[kColumns] < (has_padded_rows() ? kShortestPaddedRow : kShortestRow);
    tile = innermost(kTileBytes / widest, flat ? 0 : kRows, ones);
    for (Side& side : sides) place(side);
    if (!flat && std::ranges::any_of(sides, &Side::staged)) {
      Dims least = ones;
      least[kRows] = std::min<int64_t>(shape[kRows], 16);
      tile = innermost(kTileBytes / widest, kRows, least);
    } else if (!flat) {
      tile = innermost(kTaskSize, kRows, ones);
    }
    task = innermost(kTaskSize, 0, tile);
  }

  void place(Side& side) const {
    bool dense = true;
    side.repeats = &side != &sides[kOut];
    int64_t stride = size_of(side.type);
    for (size_t axis = kJobRank; axis-- > (flat ? 0 : kColumns); stride *= tile[axis]) {
      if (tile[axis] == 1) continue;
      dense = dense && side.strides[axis] == stride;
      side.repeats = side.repeats && side.strides[axis] == 0;
    }
    side.staged = side.swap_bytes || (!dense && !side.repeats);
    side.repeats = side.repeats && !side.staged;
  }
};

class ArithPlan final : public Plan {
 public:
  ArithPlan(ArithJob job, Resources& resources)
      : job_(std::move(job)),
        kernels_(resources.kernels),
        workers_(resources.workers),
        kernel_(choose_kernel(kernels_, job_)),
        looks_up_(kernel_ != kernels_.arith_stored && tables_pay(kernels_, job_)),
        finish_(finish_for(job_.parts.front().output)),
        tilings_(job_.parts.begin(), job_.parts.end()) {}

  void run(const Buffers& buffers) override {
    const Planes operand = job_.constant.empty() ? buffers.operand : Planes{job_.constant.data()};
    for (size_t index = 0; index < tilings_.size(); ++index) {
      const Tiling& tiling = tilings_[index];
      const auto& [first, second] = job_.parts[index].arguments;
      check_has_memory(operand[second.plane]);
      const Pointers memory{buffers.output,
                            static_cast<const std::byte*>(buffers.input[first.plane]),
                            static_cast<const std::byte*>(operand[second.plane])};
      const Grid tasks({.size = tiling.shape}, tiling.task);
      const int64_t bytes =
          volume(tiling.shape) * (size_of(first.view.type) + size_of(tiling.sides[kOut].type));
      workers_.run(tasks.size(), bytes > kParallelBytes, [&](int64_t task, int worker) {
        if (looks_up_ && look_up(tiling.sides, memory, tasks[task])) return;
        run_task(tiling, memory, tasks[task], workers_.scratch(worker));
      });
    }
  }

 private:
  using Pointers = std::array<const std::byte*, kSides>;

  /// Returns false, having done nothing, if the operand varies too much for tables.
  [[nodiscard]] bool look_up(const std::array<Side, kSides>& sides, const Pointers& memory,
                             const Box& task) const {
    const Side &x = sides[kFirst], &y = sides[kSecond], &out = sides[kOut];
    Nest<kSides> loops(task.size, {&x.strides, &out.strides, &y.strides});
    loops.origin = {x.offset + dot(task.first, x.strides),
                    out.offset + dot(task.first, out.strides),
                    y.offset + dot(task.first, y.strides)};
    const auto tabulator = Tabulator::of(loops);
    if (!tabulator || y.swap_bytes) return false;
    const auto compute = [&](int64_t at, const std::byte* from, std::byte* to) {
      const ArithRows::Side bytes{from, 0, x.type, false};
      const ArithRows::Side operand{memory[kSecond] + at, 0, y.type, true};
      kernel_({{bytes, operand}, to, 0, out.type, 1, ByteTables::kSize}, job_.formula, finish_);
    };
    tabulator->run(kernels_, memory[kFirst], const_cast<std::byte*>(memory[kOut]), compute);
    return true;
  }

  void run_task(const Tiling& tiling, const Pointers& memory, const Box& task,
                Scratch& scratch) const {
    const std::array<std::byte*, kSides> staging{
        as_bytes(scratch.out.data()), as_bytes(scratch.in.data()), as_bytes(scratch.floats.data())};
    std::array<std::pair<const std::byte*, Dims>, kSides> held{};
    const Grid tiles(task, tiling.tile);
    for (int64_t index = 0; index < tiles.size(); ++index) {
      const Box tile = tiles[index];
      const int64_t columns = tiling.flat ? volume(tile.size) : tile.size[Tiling::kColumns];
      std::array<ArithRows::Side, kSides> rows{};
      Pointers start{};
      for (size_t at = 0; at < kSides; ++at) {
        const Side& side = tiling.sides[at];
        const int64_t size = size_of(side.type);
        start[at] = memory[at] + side.offset + dot(tile.first, side.strides);
        rows[at] = {side.staged ? staging[at] : start[at],
                    side.staged ? columns * size : side.strides[Tiling::kRows], side.type,
                    side.repeats};
        if (at == kOut || !side.staged || held[at] == std::pair(start[at], tile.size)) continue;
        held[at] = {start[at], tile.size};
        const Dims dense = dense_strides(tile.size, size);
        move_values(kernels_, size, {tile.size, {&dense, &side.strides}}, staging[at], start[at]);
        if (side.swap_bytes) kernels_.swap_bytes(staging[at], volume(tile.size));
      }
      const Side& out = tiling.sides[kOut];
      kernel_({{rows[kFirst], rows[kSecond]},
               const_cast<std::byte*>(rows[kOut].data),
               rows[kOut].row_stride,
               out.type,
               tiling.flat ? 1 : tile.size[Tiling::kRows],
               columns},
              job_.formula, finish_);
      if (!out.staged) continue;
      const Dims dense = dense_strides(tile.size, size_of(out.type));
      move_values(kernels_, size_of(out.type), {tile.size, {&out.strides, &dense}},
                  const_cast<std::byte*>(start[kOut]), staging[kOut]);
    }
  }

  ArithJob job_;
  const Kernels& kernels_;
  Workers& workers_;
  ArithKernel kernel_;
  bool looks_up_;
  Finish finish_;
  std::vector<Tiling> tilings_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(ArithJob job, Resources& resources) {
  return std::make_unique<ArithPlan>(std::move(job), resources);
}

}  // namespace keel::cpu
