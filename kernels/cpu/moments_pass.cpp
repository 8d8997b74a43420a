#include "cpu/moments_pass.hpp"

#include <bit>

#include "core/formulas.hpp"
#include "cpu/mover.hpp"

namespace keel::cpu {
namespace {

using Loops = MomentsPass::Loops;
using Axis = Loops::Axis;

// Once any centres are applied, the third offset counts the values that a group has seen.
enum : size_t { kIn, kGroup, kSeen };

/// Fewer adjacent values than this leave most of a vector idle.
constexpr int64_t kShortest = 16;
/// Runs this long are never cheaper side by side.
constexpr int64_t kLongRun = 128;
/// Rows are read with their gaps while at least a quarter is wanted.
constexpr int64_t kSparsest = 4;

bool is_reduced(const Axis& axis) { return axis.stride[kGroup] == 0; }

int64_t volume(const Loops& loops, bool reduced) {
  int64_t product = 1;
  for (size_t axis = 0; axis < loops.rank(); ++axis) {
    if (is_reduced(loops[axis]) == reduced) product *= loops[axis].size;
  }
  return product;
}

/// Makes the loops count what each group has seen, if a step adds `count`. Returns what they add.
int64_t count_seen(Loops& loops, int64_t seen, int64_t count) {
  loops.origin[kSeen] = seen;
  for (size_t axis = 0; axis < loops.rank(); ++axis) {
    loops[axis].stride[kSeen] = is_reduced(loops[axis]) ? count : 0;
    if (is_reduced(loops[axis])) count *= loops[axis].size;
  }
  return count;
}

/// The first reduced axis from `first` that is long, or else the longest; the rank if none is.
size_t find_rows(const Loops& loops, size_t first) {
  size_t best = loops.rank();
  for (size_t axis = first; axis < loops.rank(); ++axis) {
    if (!is_reduced(loops[axis])) continue;
    if (loops[axis].size >= 32) return axis;
    if (best == loops.rank() || loops[axis].size > loops[best].size) best = axis;
  }
  return best;
}

/// Calls body(part, seen) for parts of the loops with at most `longest` steps on one axis.
template <class Body>
void for_parts(const Loops& loops, size_t axis, int64_t longest, int64_t seen, const Body& body) {
  for (int64_t first = 0; first < loops[axis].size; first += longest) {
    Loops part = loops;
    part.advance(loops[axis], first);
    part[axis].size = std::min(longest, loops[axis].size - first);
    if (part[axis].size == 1) part.take(axis);
    body(part, seen);
    if (is_reduced(loops[axis])) seen += volume(part, true);
  }
}

/// Loops seen as rows of columns. A cell is the innermost axes, and a row one or more cells.
struct Columns {
  Columns(Loops loops, int64_t value_bytes) : outer(loops), size(value_bytes) {
    size_t row_axis = find_rows(outer, 0);
    for (; row_axis > 0 && lies_close(outer[0]); --row_axis) {
      const int64_t stride = outer[0].stride[kIn] / size;
      if (span + (outer[0].size - 1) * stride > kMaxColumns) break;
      const Axis axis = outer.take(0);
      cell.add(axis.size, {stride, axis.stride[kGroup], 0});
      span += (axis.size - 1) * stride;
      values *= axis.size;
    }
    rows = outer.take(row_axis);
    repeats = outer.take(find_rows(outer, 0));
    if (lies_close(rows)) {
      // Folding cells costs time, which only many rows or a first full vector repay.
      const int64_t all_rows = rows.size * repeats.size;
      const int64_t worth = std::max(all_rows / 32, std::min(all_rows / 8, 2 * kShortest / values));
      const int64_t wanted = std::min({kWanted / step(), rows.size, worth});
      cells = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(wanted, 1)));
    }
  }

  [[nodiscard]] bool lies_close(const Axis& axis) const {
    const int64_t stride = axis.stride[kIn];
    return stride % size == 0 && stride >= span * size && stride <= kSparsest * values * size;
  }

  /// From one cell to the next, in columns.
  [[nodiscard]] int64_t step() const { return rows.stride[kIn] / size; }

  /// Whether each column is a group, in their order.
  [[nodiscard]] bool is_direct() const {
    return cells == 1 && cell.rank() == 1 && span == values && cell[0].stride[kGroup] == 1;
  }

  static constexpr int64_t kWanted = 256;

  Loops outer;
  int64_t size;
  /// Steps through columns, and not bytes.
  Loops cell;
  int64_t span = 1;
  int64_t values = 1;
  int64_t cells = 1;
  Axis rows{};
  Axis repeats{};
};

/// One call of a pass, on values that lie as they will be read.
class Walk {
 public:
  Walk(const Kernels& kernels, Type type, const std::byte* in, MomentArrays groups,
       Scratch& scratch)
      : kernels_(kernels),
        type_(type),
        in_(in),
        groups_(groups),
        scratch_(scratch),
        by_column_{scratch.sum.data(), groups.m2 != nullptr ? scratch.m2.data() : nullptr} {}

  /// Returns false, having done nothing, if vectors would be mostly idle and that is not `forced`.
  bool run(const Loops& loops, int64_t seen, bool forced) {
    const int64_t size = size_of(type_);
    const bool adjacent = loops.rank() > 0 && loops[0].stride[kIn] == size;
    if (adjacent && is_reduced(loops[0]) && has_runs(loops)) {
      // Many short groups are cheaper side by side, though that takes a transposition.
      const int64_t shortest = size == 1 && !has_spread() ? 32 : 64;
      if (!forced && volume(loops, true) < shortest && volume(loops, false) >= shortest)
        return false;
      along_runs(loops, seen);
    } else if (adjacent && !is_reduced(loops[0]) && loops[0].size > kMaxColumns) {
      for_parts(loops, 0, kMaxColumns, seen,
                [&](const Loops& part, int64_t before) { run(part, before, true); });
    } else {
      Columns columns(loops, size);
      if (!forced &&
          (columns.values * columns.cells < kShortest || are_short_rows_of_pixels(loops)))
        return false;
      down_columns(columns, seen);
    }
    return true;
  }

 private:
  [[nodiscard]] bool has_spread() const { return groups_.m2 != nullptr; }

  /// Bytes in such rows are cheaper as planes than with a fold of the columns for each row.
  [[nodiscard]] bool are_short_rows_of_pixels(const Loops& loops) const {
    const int64_t count = volume(loops, true);
    return size_of(type_) == 1 && loops.rank() > 2 && loops[0].size <= 4 && count >= kLongRun &&
           count == loops[1].size && count * loops[0].size <= kTileSize;
  }

  [[nodiscard]] bool has_runs(const Loops& loops) const {
    const int64_t length = loops[0].size;
    const int64_t count = volume(loops, true);
    // Columns cost more to fold into groups, and less for each value if runs are short or bytes.
    if (size_of(type_) == 1 && length < 512 && count >= 4096) return false;
    return length >= 512 || (length >= kShortest && count / length < 16);
  }

  void along_runs(Loops loops, int64_t seen) const {
    const int64_t length = loops.take(0).size;
    count_seen(loops, seen, length);
    const Axis rows = loops.take(0);
    loops.for_each([&](const auto& at) {
      kernels_.moments[index_of(type_)].runs[has_spread()](
          {in_ + at[kIn], rows.size, rows.stride[kIn], 1, 0}, length,
          {groups_ + at[kGroup], rows.stride[kGroup], static_cast<double>(at[kSeen]),
           static_cast<double>(rows.stride[kSeen])});
    });
  }

  void down_columns(Columns& columns, int64_t seen) const {
    const Axis& rows = columns.rows;
    const Axis& repeats = columns.repeats;
    const int64_t cells = columns.cells;
    // A wide row ends with its last cell's gap, so it cannot hold the last cell of all.
    const bool gap = cells > 1 && columns.step() > columns.span;
    const int64_t wide_rows = (rows.size - (gap ? 1 : 0)) / cells;
    const int64_t left = rows.size - wide_rows * cells;
    const auto kernel = kernels_.moments[index_of(type_)].columns[has_spread()];

    count_seen(columns.outer, seen, volume(columns.cell, true) * rows.size * repeats.size);
    columns.outer.for_each([&](const auto& at) {
      RowSet set{in_ + at[kIn], wide_rows, cells * rows.stride[kIn], repeats.size,
                 repeats.stride[kIn]};
      const MomentArrays groups = groups_ + at[kGroup];
      int64_t before = at[kSeen];
      if (columns.is_direct()) {
        return kernel(set, columns.span, groups, static_cast<double>(before), scratch_.columns);
      }
      if (wide_rows > 0) {
        kernel(set, cells > 1 ? cells * columns.step() : columns.span, by_column_, 0,
               scratch_.columns);
        before = fold(columns, cells, wide_rows * repeats.size, groups, before);
      }
      if (left > 0) {
        set.first += wide_rows * set.stride;
        set.count = 1;
        kernel(set, (left - 1) * columns.step() + columns.span, by_column_, 0, scratch_.columns);
        fold(columns, left, repeats.size, groups, before);
      }
    });
  }

  /// Merges a row of cells, whose columns hold `count` values each, into their groups.
  int64_t fold(Columns& columns, int64_t cells, int64_t count, MomentArrays groups,
               int64_t seen) const {
    for (;; count *= 2) {
      if (cells % 2 == 1) {
        --cells;
        const int64_t added = count_seen(columns.cell, seen, count);
        fold_cell(columns.cell, by_column_ + cells * columns.step(), static_cast<double>(count),
                  groups);
        seen += added;
      }
      if (cells == 0) return seen;
      cells /= 2;
      kernels_.merge_moments(by_column_, static_cast<double>(count),
                             by_column_ + cells * columns.step(), static_cast<double>(count),
                             (cells - 1) * columns.step() + columns.span);
    }
  }

  static void fold_cell(const Loops& cell, MomentArrays from, double count, MomentArrays groups) {
    cell.for_each([&](const auto& at) {
      double& sum = groups.sum[at[kGroup]];
      if (groups.m2 == nullptr) {
        sum = from.sum[at[kIn]] + (at[kSeen] > 0 ? sum : 0);
        return;
      }
      double& m2 = groups.m2[at[kGroup]];
      Moments moments{from.sum[at[kIn]], from.m2[at[kIn]]};
      if (at[kSeen] > 0) moments = merge({sum, m2}, static_cast<double>(at[kSeen]), moments, count);
      sum = moments.sum;
      m2 = moments.m2;
    });
  }

  const Kernels& kernels_;
  Type type_;
  const std::byte* in_;
  MomentArrays groups_;
  Scratch& scratch_;
  MomentArrays by_column_;
};

}  // namespace

MomentsPass::MomentsPass(const Kernels& kernels, Type type,
                         std::optional<CoefficientArrays> centres)
    : kernels_(&kernels),
      type_(type),
      centres_(centres),
      staged_type_(centres ? Type::float32 : type),
      stage_(kernels, type, staged_type_, {}) {}

void MomentsPass::run(Loops loops, const std::byte* in, MomentArrays groups, int64_t seen,
                      Scratch& scratch) const {
  loops.simplify();
  const int64_t kept = volume(loops, false);
  const int64_t total = kept * volume(loops, true);
  if (!centres_ &&
      Walk(*kernels_, type_, in, groups, scratch).run(loops, seen, total < 2 * kShortest)) {
    return;
  }
  const int64_t most = kTileSize * int64_t{sizeof(float)} / size_of(staged_type_);
  if (total > most) {
    const size_t outermost = loops.rank() - 1;
    const int64_t fitting = std::max<int64_t>(1, most / (total / loops[outermost].size));
    const int64_t longest = fitting > 64 ? fitting / 64 * 64 : fitting;
    return for_parts(loops, outermost, longest, seen, [&](const Loops& part, int64_t before) {
      run(part, in, groups, before, scratch);
    });
  }

  // Many short groups become the columns of a dense tile, and others become its runs.
  const bool as_runs = kept < kShortest || total / kept >= kLongRun;
  AffinePass::Loops copy;
  Loops staged;
  copy.origin = {loops.origin[kIn], 0, loops.origin[2]};
  staged.origin[kGroup] = loops.origin[kGroup];
  int64_t stride = size_of(staged_type_);
  for (const bool reduced : {as_runs, !as_runs}) {
    for (size_t index = 0; index < loops.rank(); ++index) {
      const Axis& axis = loops[index];
      if (is_reduced(axis) != reduced) continue;
      copy.add(axis.size, {axis.stride[kIn], stride, axis.stride[2]});
      staged.add(axis.size, {stride, axis.stride[kGroup], 0});
      stride *= axis.size;
    }
  }
  std::byte* tile = as_bytes(scratch.staged.data());
  if (centres_) {
    stage_.run(copy, in, tile, *centres_, scratch);
  } else {
    move_values(*kernels_, size_of(type_), copy.through<2>({1, 0}), tile, in);
  }
  staged.simplify();
  Walk(*kernels_, staged_type_, tile, groups, scratch).run(staged, seen, true);
}

}  // namespace keel::cpu
