// Sums and squared spreads, along runs and down columns.
//
// Floats are taken in blocks, with at most 64 additions in a chain, as distances from a pivot. The
// pivot is the mean of the block's first eighth, which bounds the cancellation at three bits
// without a second pass. Integers of 16 bits take the same way with a whole pivot, and so sum
// exactly.
#include "core/formulas.hpp"
#include "cpu/simd/convert.hpp"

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

/// Rows at an even distance.
struct Rows {
  const std::byte* first;
  int64_t stride;
  int64_t count;

  HWY_INLINE const std::byte* operator[](int64_t row) const { return first + row * stride; }
};

/// Calls body(Rows) for at most `most` rows at a time, along the longer of the set's two axes.
template <class Body>
HWY_INLINE void for_blocks(const RowSet& set, int64_t most, Body body) {
  if (set.count >= HWY_MIN(most, set.repeats)) {
    for (int64_t repeat = 0; repeat < set.repeats; ++repeat) {
      for (int64_t row = 0; row < set.count; row += most) {
        body(Rows{set.first + repeat * set.repeat_stride + row * set.stride, set.stride,
                  HWY_MIN(most, set.count - row)});
      }
    }
    return;
  }
  for (int64_t repeat = 0; repeat < set.repeats; repeat += most) {
    for (int64_t row = 0; row < set.count; ++row) {
      body(Rows{set.first + repeat * set.repeat_stride + row * set.stride, set.repeat_stride,
                HWY_MIN(most, set.repeats - repeat)});
    }
  }
}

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

template <bool kSpread>
HWY_INLINE void add_distance(FloatVec distance, FloatVec& sum, FloatVec& squares) {
  sum = hn::Add(sum, distance);
  if constexpr (kSpread) squares = hn::MulAdd(distance, distance, squares);
}

/// One instruction adds each eight bytes.
template <Type kType>
HWY_INLINE double sum_of_bytes(const std::byte* in, int64_t size) {
  const hn::Repartition<uint64_t, Bytes> longs;
  auto sums = hn::Zero(longs);
  for_vectors(Bytes{}, size, [&](int64_t index, auto count) KEEL_LAMBDA {
    const ByteVec bytes = load(Bytes{}, in + index, count);
    sums = hn::Add(
        sums, hn::SumsOf8(kType == Type::int8 ? hn::Xor(bytes, hn::Set(Bytes{}, 128)) : bytes));
  });
  const int64_t flipped = kType == Type::int8 ? (size + lanes(Bytes{}) - 1) & -lanes(Bytes{}) : 0;
  return static_cast<int32_t>(sum_of_lanes(longs, sums) - 128 * flipped);
}

template <Type kType, bool kSpread>
HWY_INLINE Moments block_moments(const std::byte* in, int64_t size) {
  if constexpr (kBytes<kType> == 1 && !kSpread) return {sum_of_bytes<kType>(in, size), 0};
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
  if (!kSpread && columns <= block && targets.seen == 0 && targets.seen_step == 0) {
    // Each row is a whole group, as in pooling, and may be too short to pay for a merge.
    const RowSet own = rows;
    for (int64_t row = 0; row < own.count; ++row) {
      targets.moments.sum[row * targets.stride] =
          block_moments<kType, false>(own.first + row * own.stride, columns).sum;
    }
    return;
  }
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
    const auto from = [&](int64_t row) { return Rows{rows[row], rows.stride, taken - row}; };
    add_rows<kType, kSpread, true>(rows, HWY_MIN(taken, kStepRows), columns, sums);
    int64_t row = kStepRows;
    for (; row + kStepRows <= taken; row += kStepRows) {
      add_rows<kType, kSpread, false>(from(row), std::integral_constant<int64_t, kStepRows>{},
                                      columns, sums);
    }
    if (row < taken) add_rows<kType, kSpread, false>(from(row), taken - row, columns, sums);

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

/// Adds to the totals of four interleaved sets of columns, each set a vector of its own.
HWY_INLINE void add_totals(uint32_t* totals, bool first, IntVec a, IntVec b, IntVec c, IntVec d) {
  const Ints words;
  const auto add = [&](int64_t set, IntVec values) KEEL_LAMBDA {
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
    const auto interleave = [&](const uint32_t* sets, int64_t lane) KEEL_LAMBDA {
      hn::StoreInterleaved4(load(part, sets + lane), load(part, sets + step + lane),
                            load(part, sets + 2 * step + lane), load(part, sets + 3 * step + lane),
                            part, totals + column + 4 * lane);
    };
    if (lanes(part) == step) {
      interleave(totals + column, 0);
      continue;
    }
    uint32_t sets[4 * hn::MaxLanes(Words{})];
    std::memcpy(sets, totals + column, 4 * step * sizeof(uint32_t));
    for (int64_t lane = 0; lane < step; lane += lanes(part)) interleave(sets, lane);
  }
  return reinterpret_cast<const int32_t*>(totals);
}

/// Adds a vector of bytes to the sums of its columns, with no unpacking: `both` wraps round, but
/// less 256 times `odd` it is the sum of the even bytes. Returns the bytes, as unsigned ones.
template <Type kType, class Count>
HWY_INLINE HalfVec add_bytes(const std::byte* from, Count count, HalfVec& both, HalfVec& odd) {
  HalfVec pairs = hn::BitCast(Halves{}, load(Bytes{}, from, count));
  if constexpr (kType == Type::int8) pairs = hn::Xor(pairs, hn::Set(Halves{}, 0x8080));
  both = hn::Add(both, pairs);
  odd = hn::Add(odd, hn::ShiftRight<8>(pairs));
  return pairs;
}

HWY_INLINE void add_byte_sums(uint32_t* totals, bool first, HalfVec both, HalfVec odd) {
  const IntVec evens = hn::BitCast(Ints{}, hn::Sub(both, hn::ShiftLeft<8>(odd)));
  const IntVec odds = hn::BitCast(Ints{}, odd);
  const auto high = [](IntVec pairs) KEEL_LAMBDA {
    return hn::BitCast(Ints{}, hn::ShiftRight<16>(hn::BitCast(Words{}, pairs)));
  };
  add_totals(totals, first, hn::And(evens, splat(0xFFFF)), hn::And(odds, splat(0xFFFF)),
             high(evens), high(odds));
}

/// Sums up to four vectors of columns at once, so that narrow rows are read in memory's order.
template <Type kType, int kVectors, class Count>
HWY_INLINE void sum_strip(const Rows rows, int64_t column, Count count, bool first,
                          uint32_t* sums) {
  const int64_t step = lanes(Bytes{});
  HalfVec both0 = hn::Zero(Halves{}), both1 = both0, both2 = both0, both3 = both0;
  HalfVec odd0 = both0, odd1 = both0, odd2 = both0, odd3 = both0;
  const auto each = [&](auto body) KEEL_LAMBDA {
    body(column, both0, odd0);
    if constexpr (kVectors > 1) body(column + step, both1, odd1);
    if constexpr (kVectors > 2) body(column + 2 * step, both2, odd2);
    if constexpr (kVectors > 3) body(column + 3 * step, both3, odd3);
  };
  HWY_UNROLL(2)
  for (int64_t row = 0; row < rows.count; ++row) {
    each([&](int64_t at, HalfVec& both, HalfVec& odd)
             KEEL_LAMBDA { add_bytes<kType>(rows[row] + at, count, both, odd); });
  }
  each([&](int64_t at, HalfVec& both, HalfVec& odd)
           KEEL_LAMBDA { add_byte_sums(sums + at, first, both, odd); });
}

template <Type kType>
HWY_INLINE void sum_bytes(const Rows rows, int64_t columns, bool first, uint32_t* sums) {
  const int64_t step = lanes(Bytes{});
  int64_t done = 0;
  for (; columns - done >= 4 * step && (columns - done) % (3 * step) != 0; done += 4 * step) {
    sum_strip<kType, 4>(rows, done, Whole{}, first, sums);
  }
  for (; columns - done >= 3 * step; done += 3 * step)
    sum_strip<kType, 3>(rows, done, Whole{}, first, sums);
  for_vectors(Bytes{}, columns - done, [&](int64_t column, auto count) KEEL_LAMBDA {
    sum_strip<kType, 1>(rows, done + column, count, first, sums);
  });
}

template <Type kType>
HWY_INLINE void sum_and_square_bytes(const Rows rows, int64_t columns, bool first, uint32_t* sums,
                                     uint32_t* squares) {
  for_vectors(Bytes{}, columns, [&](int64_t column, auto count) KEEL_LAMBDA {
    HalfVec both = hn::Zero(Halves{}), odd = both;
    IntVec set0 = splat(0), set1 = set0, set2 = set0, set3 = set0;
    const auto add = [&](int64_t row) KEEL_LAMBDA {
      return add_bytes<kType>(rows[row] + column, count, both, odd);
    };
    for (int64_t row = 1; row < rows.count; row += 2)
      add_squares(add(row - 1), add(row), set0, set1, set2, set3);
    if (rows.count % 2 != 0)
      add_squares(add(rows.count - 1), hn::Zero(Halves{}), set0, set1, set2, set3);
    settle_squares(set0, set1, set2, set3);
    add_byte_sums(sums + column, first, both, odd);
    add_totals(squares + column, first, set0, set1, set2, set3);
  });
}

template <Type kType, bool kSpread>
void byte_columns(const RowSet& set, int64_t columns, MomentArrays into, double seen,
                  ColumnScratch& scratch) {
  // Sums of 256 bytes fit 16 bits. Narrow strips down many rows would defeat the prefetcher.
  const int64_t strip = 4 * lanes(Bytes{});
  int64_t most_rows = 64;
  if (!kSpread && columns <= strip) most_rows = 256;
  if (!kSpread && strip < 256 && columns >= 1024) most_rows = 16;
  constexpr int64_t kRowsInInt32 = INT32_MAX / (255 * 255);
  constexpr double kBias = kType == Type::int8 ? -128 : 0;
  auto* sum_totals = reinterpret_cast<uint32_t*>(scratch.bytes[0]);
  auto* square_totals = reinterpret_cast<uint32_t*>(scratch.bytes[1]);
  int64_t added = 0;
  const auto flush = [&]() HWY_ATTR {
    const int32_t* sums = to_column_order(sum_totals, columns);
    const int32_t* squares = kSpread ? to_column_order(square_totals, columns) : nullptr;
    const auto count = static_cast<double>(std::exchange(added, 0));
    merge_each<kSpread>(into, seen, count, columns, [&](int64_t column) KEEL_LAMBDA {
      return from_pivot(count, kBias, sums[column], kSpread ? squares[column] : 0);
    });
    seen += count;
  };
  for_blocks(set, most_rows, [&](const Rows rows) HWY_ATTR {
    if (added + rows.count > kRowsInInt32) flush();
    if constexpr (kSpread) {
      sum_and_square_bytes<kType>(rows, columns, added == 0, sum_totals, square_totals);
    } else {
      sum_bytes<kType>(rows, columns, added == 0, sum_totals);
    }
    added += rows.count;
  });
  flush();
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

}  // namespace

void add_moments_kernels(Kernels& kernels) {
  for_types([&]<Type kType>(size_t index) {
    kernels.run_moments[index] = any_run_moments<kType>;
    kernels.column_moments[index] = any_column_moments<kType>;
  });
  kernels.merge_moments = merge_moments;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
