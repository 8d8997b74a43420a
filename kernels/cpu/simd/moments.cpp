// Sums and squared spreads, along runs and down columns.
//
// Floats are taken in blocks of at most 64 values a lane, as distances from a pivot. The pivot is
// the mean of the block's first eighth, which bounds the cancellation at three bits without a
// second pass. Integers of 16 bits take the same way with a whole pivot, and so sum exactly.
#include "core/formulas.hpp"
#include "cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;
constexpr int64_t kBlockRows = 64;
constexpr int64_t kStepRows = 8;
/// Below this, a sum of squares may have lost terms to underflow.
constexpr float kTinySquares = 0x1p-90F;

template <Type kType>
constexpr bool kHasWideRange = kType == Type::float32 || kType == Type::bfloat16;

/// Walks a RowSet, a few rows at a time.
class RowCursor {
 public:
  explicit RowCursor(const RowSet& rows) : rows_(rows), left_(rows.count * rows.repeats) {}

  [[nodiscard]] int64_t left() const { return left_; }

  HWY_INLINE int64_t take(int64_t most, const std::byte** taken) {
    const int64_t count = HWY_MIN(most, left_);
    for (int64_t index = 0; index < count;) {
      const int64_t stretch = HWY_MIN(count - index, rows_.count - row_);
      const std::byte* first = rows_.first + repeat_ * rows_.repeat_stride + row_ * rows_.stride;
      for (int64_t row = 0; row < stretch; ++row) taken[index + row] = first + row * rows_.stride;
      index += stretch;
      row_ += stretch;
      if (row_ == rows_.count) row_ = 0, ++repeat_;
    }
    left_ -= count;
    return count;
  }

 private:
  RowSet rows_;
  int64_t left_;
  int64_t row_ = 0;
  int64_t repeat_ = 0;
};

/// Merges moments_of(index) into each of `size` moments, in loops that compilers vectorise.
template <bool kSpread, class MomentsOf>
HWY_INLINE void merge_each(MomentArrays into, double seen, double count, int64_t size,
                           MomentsOf moments_of) {
  double* HWY_RESTRICT sum = into.sum;
  double* HWY_RESTRICT m2 = into.m2;
  const auto put = [&](int64_t index, Moments moments) KEEL_LAMBDA {
    sum[index] = moments.sum;
    if constexpr (kSpread) m2[index] = moments.m2;
  };
  if (seen == 0) {
    for (int64_t index = 0; index < size; ++index) put(index, moments_of(index));
    return;
  }
  for (int64_t index = 0; index < size; ++index) {
    put(index, merge({sum[index], kSpread ? m2[index] : 0}, seen, moments_of(index), count));
  }
}

/// The slow way, for a block that overflows or underflows float32, or holds a NaN.
template <Type kType, class AddressOf>
HWY_NOINLINE Moments wide_moments(int64_t count, AddressOf address_of) {
  const auto value = [&](int64_t index) KEEL_LAMBDA {
    return static_cast<double>(hn::GetLane(load_as_float<kType>(address_of(index), 0, 1)));
  };
  Moments moments{};
  for (int64_t index = 0; index < count; ++index) moments.sum += value(index);
  const double mean = moments.sum / static_cast<double>(count);
  for (int64_t index = 0; index < count; ++index) {
    const double distance = value(index) - mean;
    moments.m2 += distance * distance;
  }
  return moments;
}

template <Type kType>
HWY_INLINE FloatVec to_pivot(FloatVec sum, int64_t count) {
  const FloatVec mean = hn::Mul(sum, splat(1 / static_cast<float>(count)));
  if constexpr (!kIsInteger<kType>) return mean;
  return hn::Sub(hn::Add(mean, splat(kShifter)), splat(kShifter));
}

/// Adds a distance to a sum, to a sum of squares, and to a union of all their bits.
template <Type kType, bool kSpread>
HWY_INLINE void add_distance(FloatVec distance, FloatVec& sum, FloatVec& squares, FloatVec& bits) {
  sum = hn::Add(sum, distance);
  if constexpr (kSpread) squares = hn::MulAdd(distance, distance, squares);
  if constexpr (kSpread && kHasWideRange<kType>) bits = hn::Or(bits, distance);
}

HWY_INLINE auto is_nonzero(FloatVec bits) {
  return hn::RebindMask(kFloats, hn::Ne(hn::ShiftLeft<1>(to_bits(bits)), splat(0)));
}

template <Type kType, bool kSpread>
HWY_INLINE Moments block_moments(const std::byte* in, int64_t size) {
  const int64_t step = lanes(kFloats);
  const FloatVec zero = splat(0.0F);
  FloatVec pivot = zero;
  if constexpr (kSpread) {
    const int64_t head = HWY_MIN(size, (size / kStepRows + step) & -step);
    for_vectors(kFloats, head, [&](int64_t index, auto count) KEEL_LAMBDA {
      pivot = hn::Add(pivot, load_as_float<kType>(in, index, count));
    });
    pivot = to_pivot<kType>(hn::SumOfLanes(kFloats, pivot), head);
  }
  const auto distance = [&](int64_t index, auto count) KEEL_LAMBDA {
    const FloatVec values = load_as_float<kType>(in, index, count);
    return kSpread ? hn::Sub(values, pivot) : values;
  };

  FloatVec sum = zero, sum1 = zero, sum2 = zero, sum3 = zero, bits = zero;
  FloatVec squares = zero, squares1 = zero, squares2 = zero, squares3 = zero;
  int64_t index = 0;
  for (; index + 4 * step <= size; index += 4 * step) {
    FloatVec these_bits = zero;
    add_distance<kType, kSpread>(distance(index, Whole{}), sum, squares, these_bits);
    add_distance<kType, kSpread>(distance(index + step, Whole{}), sum1, squares1, these_bits);
    add_distance<kType, kSpread>(distance(index + 2 * step, Whole{}), sum2, squares2, these_bits);
    add_distance<kType, kSpread>(distance(index + 3 * step, Whole{}), sum3, squares3, these_bits);
    bits = hn::Or(bits, these_bits);
  }
  for (; index + step <= size; index += step) {
    add_distance<kType, kSpread>(distance(index, Whole{}), sum, squares, bits);
  }
  if (const int64_t left = size - index; left > 0) {
    const FloatVec last = hn::IfThenElseZero(hn::FirstN(kFloats, left), distance(index, left));
    add_distance<kType, kSpread>(last, sum1, squares1, bits);
  }
  sum = hn::Add(hn::Add(sum, sum1), hn::Add(sum2, sum3));
  squares = hn::Add(hn::Add(squares, squares1), hn::Add(squares2, squares3));

  double total = 0;
  if constexpr (kIsInteger<kType>) {
    total = sum_of_lanes(Ints{}, hn::ConvertTo(Ints{}, sum));
  } else {
    total = sum_of_lanes(kFloats, sum);
  }
  const double spread = kSpread ? sum_of_lanes(kFloats, squares) : 0;
  if constexpr (!kIsInteger<kType>) {
    const bool underflows =
        kSpread && spread < kTinySquares && !hn::AllFalse(kFloats, is_nonzero(bits));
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
  const int64_t block = 4 * (kBlockRows - 2) * HWY_MIN(lanes(kFloats), 16);
  for (int64_t row = 0; row < rows.count; ++row) {
    const MomentArrays into{targets.moments.sum + row * targets.stride,
                            kSpread ? targets.moments.m2 + row * targets.stride : nullptr};
    const double seen = targets.seen + static_cast<double>(row) * targets.seen_step;
    for (int64_t column = 0; column < columns; column += block) {
      const int64_t size = HWY_MIN(block, columns - column);
      const Moments moments = block_moments<kType, kSpread>(
          rows.first + row * rows.stride + column * kBytes<kType>, size);
      merge_each<kSpread>(into, seen + static_cast<double>(column), static_cast<double>(size), 1,
                          [&](int64_t) KEEL_LAMBDA { return moments; });
    }
  }
}

/// A block's running values for each column.
struct ColumnSums {
  float* pivot;
  float* sum;
  float* squares;
  float* bits;
};

template <Type kType, bool kSpread, bool kFirst, class Count>
HWY_INLINE void add_rows(const std::byte* const* rows, Count count, int64_t columns,
                         const ColumnSums sums) {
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
    FloatVec sum = zero, squares = zero, bits = zero;
    for (int64_t row = 0; row < count; ++row) {
      const FloatVec values = load_as_float<kType>(rows[row], column, size);
      add_distance<kType, kSpread>(kSpread ? hn::Sub(values, pivot) : values, sum, squares, bits);
    }
    if constexpr (!kFirst) sum = hn::Add(sum, load(kFloats, sums.sum + column));
    store(sum, kFloats, sums.sum + column);
    if constexpr (kSpread) {
      if constexpr (!kFirst) squares = hn::Add(squares, load(kFloats, sums.squares + column));
      if constexpr (!kFirst) bits = hn::Or(bits, load(kFloats, sums.bits + column));
      store(squares, kFloats, sums.squares + column);
      store(bits, kFloats, sums.bits + column);
    }
  });
}

/// Whether float32 was wide enough for all of some columns.
template <bool kSpread>
HWY_INLINE bool is_sound(const ColumnSums& sums, int64_t first, int64_t count) {
  auto unsound = hn::FirstN(kFloats, 0);
  for_vectors(kFloats, count, [&](int64_t column, auto size) KEEL_LAMBDA {
    const FloatVec largest =
        load(kFloats, (kSpread ? sums.squares : sums.sum) + first + column, size);
    unsound = hn::Or(unsound, hn::Not(hn::IsFinite(largest)));
    if constexpr (kSpread) {
      const auto moved = is_nonzero(load(kFloats, sums.bits + first + column, size));
      unsound = hn::Or(unsound, hn::And(moved, hn::Lt(largest, splat(kTinySquares))));
    }
  });
  return hn::AllFalse(kFloats, unsound);
}

template <Type kType, bool kSpread>
void float_columns(const RowSet& set, int64_t columns, MomentArrays into, double seen,
                   ColumnScratch& scratch) {
  const auto array = [&](int index) { return reinterpret_cast<float*>(scratch.bytes[index]); };
  const ColumnSums sums{array(0), array(1), array(2), array(3)};
  const std::byte* rows[kBlockRows];
  for (RowCursor cursor(set); cursor.left() > 0;) {
    const int64_t taken = cursor.take(kBlockRows, rows);
    add_rows<kType, kSpread, true>(rows, HWY_MIN(taken, kStepRows), columns, sums);
    int64_t row = kStepRows;
    for (; row + kStepRows <= taken; row += kStepRows) {
      add_rows<kType, kSpread, false>(rows + row, std::integral_constant<int64_t, kStepRows>{},
                                      columns, sums);
    }
    if (row < taken) add_rows<kType, kSpread, false>(rows + row, taken - row, columns, sums);

    const auto count = static_cast<double>(taken);
    const auto narrow_moments = [&](int64_t column) KEEL_LAMBDA {
      if constexpr (!kSpread) return Moments{sums.sum[column], 0};
      return from_pivot(count, sums.pivot[column], sums.sum[column], sums.squares[column]);
    };
    if (kIsInteger<kType> || is_sound<kSpread>(sums, 0, columns)) {
      merge_each<kSpread>(into, seen, count, columns, narrow_moments);
    } else {
      merge_each<kSpread>(into, seen, count, columns, [&](int64_t column) HWY_ATTR {
        if (is_sound<kSpread>(sums, column, 1)) return narrow_moments(column);
        return wide_moments<kType>(taken,
                                   [&](int64_t at) { return rows[at] + column * kBytes<kType>; });
      });
    }
    seen += count;
  }
}

/// Adds the two halves of each lane apart, with no unpacking: `high` gets the high halves, and
/// `both` the whole lanes, from which low_sums recovers the rest.
template <class V>
HWY_INLINE void add_halves(V values, V& both, V& high) {
  both = hn::Add(both, values);
  high = hn::Add(high, hn::ShiftRight<4 * sizeof(hn::TFromV<V>)>(values));
}

template <class V>
HWY_INLINE V low_sums(V both, V high) {
  return hn::Sub(both, hn::ShiftLeft<4 * sizeof(hn::TFromV<V>)>(high));
}

/// Adds to the totals of four interleaved sets of columns, each set a vector of its own.
HWY_INLINE void add_totals(uint32_t* totals, bool first, WordVec a, WordVec b, WordVec c,
                           WordVec d) {
  const Words words;
  const auto add = [&](int64_t set, WordVec values) KEEL_LAMBDA {
    uint32_t* own = totals + set * lanes(words);
    store(first ? values : hn::Add(values, load(words, own)), words, own);
  };
  add(0, a);
  add(1, b);
  add(2, c);
  add(3, d);
}

/// Puts what add_totals kept into the order of the columns.
HWY_INLINE const int32_t* to_column_order(uint32_t* totals, int64_t columns) {
  const hn::CappedTag<uint32_t, kMaxLanes> part;
  const int64_t step = lanes(Words{});
  for (int64_t column = 0; column < columns; column += 4 * step) {
    uint32_t sets[4 * hn::MaxLanes(Words{})];
    std::memcpy(sets, totals + column, 4 * step * sizeof(uint32_t));
    for (int64_t lane = 0; lane < step; lane += lanes(part)) {
      hn::StoreInterleaved4(load(part, sets + lane), load(part, sets + step + lane),
                            load(part, sets + 2 * step + lane), load(part, sets + 3 * step + lane),
                            part, totals + column + 4 * lane);
    }
  }
  return reinterpret_cast<const int32_t*>(totals);
}

template <Type kType, bool kSpread>
HWY_INLINE void add_byte_rows(const std::byte* const* rows, int64_t count, int64_t columns,
                              bool first, uint32_t* sums, uint32_t* squares) {
  const Halves halves;
  const Words words;
  for_vectors(Bytes{}, columns, [&](int64_t column, auto size) KEEL_LAMBDA {
    auto both = hn::Zero(halves), odd = both;
    WordVec even_both = hn::Zero(words), even_high = even_both;
    WordVec odd_both = even_both, odd_high = even_both;
    HWY_UNROLL(4)
    for (int64_t row = 0; row < count; ++row) {
      auto pairs = hn::BitCast(halves, load(Bytes{}, rows[row] + column, size));
      if constexpr (kType == Type::int8) pairs = hn::Xor(pairs, hn::Set(halves, 0x8080));
      add_halves(pairs, both, odd);
      if constexpr (kSpread) {
        const auto low = hn::And(pairs, hn::Set(halves, 0xFF));
        const auto high = hn::ShiftRight<8>(pairs);
        add_halves(hn::BitCast(words, hn::Mul(low, low)), even_both, even_high);
        add_halves(hn::BitCast(words, hn::Mul(high, high)), odd_both, odd_high);
      }
    }
    const WordVec evens = hn::BitCast(words, low_sums(both, odd));
    const WordVec odds = hn::BitCast(words, odd);
    const WordVec mask = hn::Set(words, 0xFFFF);
    add_totals(sums + column, first, hn::And(evens, mask), hn::And(odds, mask),
               hn::ShiftRight<16>(evens), hn::ShiftRight<16>(odds));
    if constexpr (kSpread) {
      add_totals(squares + column, first, low_sums(even_both, even_high),
                 low_sums(odd_both, odd_high), even_high, odd_high);
    }
  });
}

template <Type kType, bool kSpread>
void byte_columns(const RowSet& set, int64_t columns, MomentArrays into, double seen,
                  ColumnScratch& scratch) {
  constexpr int64_t kRows = 16;
  constexpr int64_t kRowsInInt32 = INT32_MAX / (255 * 255);
  constexpr double kBias = kType == Type::int8 ? -128 : 0;
  auto* sum_totals = reinterpret_cast<uint32_t*>(scratch.bytes[0]);
  auto* square_totals = reinterpret_cast<uint32_t*>(scratch.bytes[1]);
  const std::byte* rows[kRows];
  for (RowCursor cursor(set); cursor.left() > 0;) {
    int64_t added = 0;
    while (cursor.left() > 0 && added + kRows <= kRowsInInt32) {
      const int64_t taken = cursor.take(kRows, rows);
      add_byte_rows<kType, kSpread>(rows, taken, columns, added == 0, sum_totals, square_totals);
      added += taken;
    }
    const int32_t* sums = to_column_order(sum_totals, columns);
    const int32_t* squares = kSpread ? to_column_order(square_totals, columns) : nullptr;
    const auto count = static_cast<double>(added);
    merge_each<kSpread>(into, seen, count, columns, [&](int64_t column) KEEL_LAMBDA {
      return from_pivot(count, kBias, sums[column], kSpread ? squares[column] : 0);
    });
    seen += count;
  }
}

template <Type kType>
void any_run_moments(const RowSet& rows, int64_t columns, const RunTargets& targets) {
  const auto kernel = targets.moments.m2 ? run_moments<kType, true> : run_moments<kType, false>;
  kernel(rows, columns, targets);
}

template <Type kType>
void any_column_moments(const RowSet& rows, int64_t columns, MomentArrays into, double seen,
                        ColumnScratch& scratch) {
  if constexpr (kBytes<kType> == 1) {
    const auto kernel = into.m2 ? byte_columns<kType, true> : byte_columns<kType, false>;
    kernel(rows, columns, into, seen, scratch);
  } else {
    const auto kernel = into.m2 ? float_columns<kType, true> : float_columns<kType, false>;
    kernel(rows, columns, into, seen, scratch);
  }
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

void rescale_sums(const double* sums, int64_t size, const Rescale& rescale, float* means) {
  const auto [count, zero_point, ratio, round] = rescale;
  for (int64_t index = 0; index < size; ++index) {
    const double mean = rescaled_mean(sums[index], count, zero_point, ratio);
    means[index] = static_cast<float>(round ? round_half_even(mean) : mean);
  }
}

}  // namespace

void add_moments_kernels(Kernels& kernels) {
  for_types([&]<Type kType>(size_t index) {
    kernels.run_moments[index] = any_run_moments<kType>;
    kernels.column_moments[index] = any_column_moments<kType>;
  });
  kernels.merge_moments = merge_moments;
  kernels.rescale_sums = rescale_sums;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
