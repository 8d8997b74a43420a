// Sums and squared spreads of all types but bytes, along runs and down columns.
//
// Floats are taken in blocks, with at most 64 additions in a chain, as distances from a pivot. The
// pivot is the mean of the block's first eighth, which bounds the cancellation at three bits
// without a second pass. Integers of 16 bits take the same way with a whole pivot, and so sum
// exactly.
#include "cpu/simd/moments.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;
/// A block of columns is summed in steps, so that no chain of additions is long.
constexpr int64_t kStepRows = 16;
constexpr int64_t kBlockRows = 8 * kStepRows;
/// Below this, a sum of squares may have lost terms to underflow.
constexpr float kTinySquares = 0x1p-90F;

template <Type kType>
constexpr bool kHasWideRange = kType == Type::float32 || kType == Type::bfloat16;

/// For a block that overflows or underflows float32, or holds a NaN.
template <Type kType, class AddressOf>
HWY_NOINLINE Moments wide_moments(int64_t count, AddressOf address_of) {
  return moments_of(count, [&](int64_t index) KEEL_LAMBDA {
    return hn::GetLane(load_as_float<kType>(address_of(index), 0, 1));
  });
}

template <Type kType>
HWY_INLINE FloatVec to_pivot(FloatVec sum, int64_t count) {
  const FloatVec mean = hn::Mul(sum, splat(1 / static_cast<float>(count)));
  if constexpr (!kIsInteger<kType>) return mean;
  return hn::Sub(hn::Add(mean, splat(kShifter)), splat(kShifter));
}

template <bool kSpread>
HWY_INLINE void add_distance(FloatVec distance, FloatVec& sum, FloatVec& squares) {
  sum = hn::Add(sum, distance);
  if constexpr (kSpread) squares = hn::MulAdd(distance, distance, squares);
}

template <Type kType, bool kSpread>
HWY_INLINE Moments block_moments(const std::byte* in, int64_t size) {
  const int64_t step = lanes(kFloats);
  const FloatVec zero = splat(0.0F);
  FloatVec pivot = zero;
  if constexpr (kSpread) {
    const int64_t head = HWY_MIN(size, (size / 8 + step) & -step);
    for_vectors(kFloats, head, [&](int64_t index, auto count) KEEL_LAMBDA {
      pivot = hn::Add(pivot, load_as_float<kType>(in, index, count));
    });
    pivot = to_pivot<kType>(hn::SumOfLanes(kFloats, pivot), head);
  }
  const auto distance = [&](int64_t index, auto count) KEEL_LAMBDA {
    const FloatVec values = load_as_float<kType>(in, index, count);
    return kSpread ? hn::Sub(values, pivot) : values;
  };

  FloatVec sum = zero, sum1 = zero, sum2 = zero, sum3 = zero;
  FloatVec squares = zero, squares1 = zero, squares2 = zero, squares3 = zero;
  int64_t index = 0;
  for (; index + 4 * step <= size; index += 4 * step) {
    if constexpr (kSpread) prefetch_ahead(in + index * kBytes<kType>, 4 * step * kBytes<kType>);
    add_distance<kSpread>(distance(index, Whole{}), sum, squares);
    add_distance<kSpread>(distance(index + step, Whole{}), sum1, squares1);
    add_distance<kSpread>(distance(index + 2 * step, Whole{}), sum2, squares2);
    add_distance<kSpread>(distance(index + 3 * step, Whole{}), sum3, squares3);
  }
  for (; index + step <= size; index += step) {
    add_distance<kSpread>(distance(index, Whole{}), sum, squares);
  }
  if (const int64_t left = size - index; left > 0) {
    const FloatVec last = hn::IfThenElseZero(hn::FirstN(kFloats, left), distance(index, left));
    add_distance<kSpread>(last, sum1, squares1);
  }
  sum = hn::Add(hn::Add(sum, sum1), hn::Add(sum2, sum3));
  squares = hn::Add(hn::Add(squares, squares1), hn::Add(squares2, squares3));

  double total = 0;
  if constexpr (kIsInteger<kType>) {
    total = sum_of_lanes(Ints{}, hn::NearestInt(sum));
  } else {
    total = sum_of_lanes(kFloats, sum);
  }
  const double spread = kSpread ? sum_of_lanes(kFloats, squares) : 0;
  if constexpr (!kIsInteger<kType>) {
    // Tiny squares are right only for a constant block, as one of zeros often is.
    const auto is_constant = [&]() KEEL_LAMBDA {
      const FloatVec first = splat(hn::GetLane(load_as_float<kType>(in, 0, 1)));
      auto differs = hn::FirstN(kFloats, 0);
      for_vectors(kFloats, size, [&](int64_t at, auto count) KEEL_LAMBDA {
        const auto unequal = hn::Ne(load_as_float<kType>(in, at, count), first);
        differs = hn::Or(differs, hn::And(unequal, hn::FirstN(kFloats, HWY_MIN(step, size - at))));
      });
      return hn::AllFalse(kFloats, differs);
    };
    const bool underflows =
        kSpread && kHasWideRange<kType> && spread < kTinySquares && !is_constant();
    if (HWY_UNLIKELY(underflows || !__builtin_isfinite(total + spread))) {
      return wide_moments<kType>(size, [=](int64_t at) { return in + at * kBytes<kType>; });
    }
  }
  if constexpr (!kSpread) return {total, 0};
  return from_pivot(static_cast<double>(size), hn::GetLane(pivot), total, spread);
}

template <Type kType, bool kSpread>
void run_moments(const RowSet& rows, int64_t columns, const RunTargets& targets) {
  // With the tails, no lane of the four sums together gets more than 256 values.
  const int64_t block = 4 * 62 * HWY_MIN(lanes(kFloats), 16);
  merge_runs<kType, kSpread>(rows, columns, block, targets,
                             [](const std::byte* in, int64_t size)
                                 KEEL_LAMBDA { return block_moments<kType, kSpread>(in, size); });
}

/// A block's running values for each column.
struct ColumnSums {
  float* pivot;
  float* sum;
  float* squares;
};

template <Type kType, bool kSpread, bool kFirst, class Count>
HWY_INLINE void add_rows(const Rows rows, Count count, int64_t columns, const ColumnSums sums) {
  for_vectors(kFloats, columns, [&](int64_t column, auto size) KEEL_LAMBDA {
    const FloatVec zero = splat(0.0F);
    FloatVec pivot = zero;
    if constexpr (kSpread && kFirst) {
      for (int64_t row = 0; row < count; ++row) {
        pivot = hn::Add(pivot, load_as_float<kType>(rows[row], column, size));
      }
      pivot = to_pivot<kType>(pivot, count);
      store(pivot, kFloats, sums.pivot + column);
    } else if constexpr (kSpread) {
      pivot = load(kFloats, sums.pivot + column);
    }
    FloatVec sum = zero, squares = zero;
    for (int64_t row = 0; row < count; ++row) {
      const FloatVec values = load_as_float<kType>(rows[row], column, size);
      add_distance<kSpread>(kSpread ? hn::Sub(values, pivot) : values, sum, squares);
    }
    if constexpr (!kFirst) sum = hn::Add(sum, load(kFloats, sums.sum + column));
    store(sum, kFloats, sums.sum + column);
    if constexpr (kSpread) {
      if constexpr (!kFirst) squares = hn::Add(squares, load(kFloats, sums.squares + column));
      store(squares, kFloats, sums.squares + column);
    }
  });
}

template <Type kType, bool kSpread>
HWY_INLINE void add_block(const Rows rows, int64_t columns, const ColumnSums sums) {
  const auto from = [&](int64_t row) { return Rows{rows[row], rows.stride, rows.count - row}; };
  add_rows<kType, kSpread, true>(rows, HWY_MIN(rows.count, kStepRows), columns, sums);
  int64_t row = kStepRows;
  for (; row + kStepRows <= rows.count; row += kStepRows) {
    add_rows<kType, kSpread, false>(from(row), std::integral_constant<int64_t, kStepRows>{},
                                    columns, sums);
  }
  if (row < rows.count) add_rows<kType, kSpread, false>(from(row), rows.count - row, columns, sums);
}

/// Whether float32 was wide enough for all of some columns.
template <Type kType, bool kSpread>
HWY_INLINE bool is_sound(const Rows rows, const ColumnSums& sums, int64_t first, int64_t count) {
  auto unsound = hn::FirstN(kFloats, 0);
  for_vectors(kFloats, count, [&](int64_t index, auto size) KEEL_LAMBDA {
    const int64_t column = first + index;
    const FloatVec largest = load(kFloats, (kSpread ? sums.squares : sums.sum) + column, size);
    unsound = hn::Or(unsound, hn::Not(hn::IsFinite(largest)));
    const auto tiny = hn::And(hn::Lt(largest, splat(kTinySquares)),
                              hn::FirstN(kFloats, HWY_MIN(lanes(kFloats), count - index)));
    if (!kSpread || !kHasWideRange<kType> || hn::AllFalse(kFloats, tiny)) return;
    const FloatVec top = load_as_float<kType>(rows[0], column, size);
    for (int64_t row = 1; row < rows.count; ++row) {
      unsound = hn::Or(unsound,
                       hn::And(tiny, hn::Ne(load_as_float<kType>(rows[row], column, size), top)));
    }
  });
  return hn::AllFalse(kFloats, unsound);
}

template <Type kType, bool kSpread>
void float_columns(const RowSet& set, int64_t columns, MomentArrays into, double seen,
                   ColumnScratch& scratch) {
  const auto array = [&](int index) { return reinterpret_cast<float*>(scratch.bytes[index]); };
  const ColumnSums sums{array(0), array(1), array(2)};
  for_blocks(set, kBlockRows, [&](const Rows rows) HWY_ATTR {
    const int64_t taken = rows.count;
    add_block<kType, kSpread>(rows, columns, sums);
    const auto count = static_cast<double>(taken);
    const auto narrow_moments = [&](int64_t column) KEEL_LAMBDA {
      if constexpr (!kSpread) return Moments{sums.sum[column], 0};
      return from_pivot(count, sums.pivot[column], sums.sum[column], sums.squares[column]);
    };
    if (kIsInteger<kType> || is_sound<kType, kSpread>(rows, sums, 0, columns)) {
      merge_each<kSpread>(into, seen, count, columns, narrow_moments);
    } else {
      merge_each<kSpread>(into, seen, count, columns, [&](int64_t column) HWY_ATTR {
        if (is_sound<kType, kSpread>(rows, sums, column, 1)) return narrow_moments(column);
        return wide_moments<kType>(taken,
                                   [&](int64_t at) { return rows[at] + column * kBytes<kType>; });
      });
    }
    seen += count;
  });
}

template <Type kType>
bool column_sums(const RowSet& set, int64_t columns, float* totals, ColumnScratch& /*scratch*/) {
  static_assert(kMostSummedRows <= kBlockRows);
  const Rows rows{set.first, set.stride, set.count};
  const ColumnSums sums{nullptr, totals, nullptr};
  add_block<kType, false>(rows, columns, sums);
  return !kHasWideRange<kType> || is_sound<kType, false>(rows, sums, 0, columns);
}

void merge_moments(MomentArrays into, double seen, MomentArrays from, double count, int64_t size) {
  if (into.m2 != nullptr) {
    merge_each<true>(into, seen, count, size, [&](int64_t index) KEEL_LAMBDA {
      return Moments{from.sum[index], from.m2[index]};
    });
  } else {
    merge_each<false>(into, seen, count, size,
                      [&](int64_t index) KEEL_LAMBDA { return Moments{from.sum[index], 0}; });
  }
}

}  // namespace

void add_float_moments_kernels(Kernels& kernels) {
  for_types([&]<Type kType>(size_t index) {
    if constexpr (kBytes<kType> > 1) {
      kernels.moments[index] = {{run_moments<kType, false>, run_moments<kType, true>},
                                {float_columns<kType, false>, float_columns<kType, true>},
                                column_sums<kType>};
    }
  });
  kernels.merge_moments = merge_moments;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
