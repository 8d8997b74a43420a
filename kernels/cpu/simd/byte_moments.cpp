// Exact sums of bytes and of their squares, along runs and down columns.
#include "cpu/simd/moments.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

/// Signed bytes are summed as unsigned ones, which lie this far from their values.
template <Type kType>
constexpr int32_t kBias = kType == Type::int8 ? -128 : 0;
constexpr int64_t kSquaresInInt32 = INT32_MAX / (255 * 255);

template <Type kType, bool kSpread>
HWY_INLINE Moments block_moments(const std::byte* in, int64_t size) {
  const hn::Repartition<uint64_t, Bytes> longs;
  auto sums = hn::Zero(longs);
  IntVec even_squares = splat(0), odd_squares = splat(0);
  for_vectors(Bytes{}, size, [&](int64_t index, auto count) KEEL_LAMBDA {
    if constexpr (kSpread) prefetch_ahead(in + index, 1);
    ByteVec bytes = load(Bytes{}, in + index, count);
    if constexpr (kType == Type::int8) bytes = hn::Xor(bytes, hn::Set(Bytes{}, 128));
    sums = hn::Add(sums, hn::SumsOf8(bytes));
    const auto add_squares_of = [](HalfVec values, IntVec& squares) KEEL_LAMBDA {
      const auto shorts = hn::BitCast(hn::RebindToSigned<Halves>{}, values);
      squares = hn::Add(squares, dot_pairs(Ints{}, shorts, shorts));
    };
    if constexpr (kSpread) {
      const HalfVec pairs = hn::BitCast(Halves{}, bytes);
      add_squares_of(hn::And(pairs, hn::Set(Halves{}, 0xFF)), even_squares);
      add_squares_of(hn::ShiftRight<8>(pairs), odd_squares);
    }
  });
  // The zeros after the last byte were moved by the bias too.
  const auto spare = static_cast<int32_t>(-size & (lanes(Bytes{}) - 1));
  const int32_t sum = static_cast<int32_t>(sum_of_lanes(longs, sums)) + spare * kBias<kType>;
  if constexpr (!kSpread) return {static_cast<double>(sum + size * kBias<kType>), 0};
  const int32_t squares = sum_of_lanes(Ints{}, hn::Add(even_squares, odd_squares));
  return from_pivot(static_cast<double>(size), kBias<kType>, sum,
                    squares - spare * kBias<kType> * kBias<kType>);
}

template <Type kType, bool kSpread>
void run_moments(const RowSet& rows, int64_t columns, const RunTargets& targets) {
  constexpr int64_t kBlock = 32 << 10;
  static_assert(kBlock <= kSquaresInInt32);
  merge_runs<kType, kSpread>(rows, columns, kBlock, targets,
                             [](const std::byte* in, int64_t size)
                                 KEEL_LAMBDA { return block_moments<kType, kSpread>(in, size); });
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
void sum_bytes(const Rows rows, int64_t columns, bool first, uint32_t* sums) {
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
      prefetch(rows[row + rows.count] + column);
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

/// Sums of 256 bytes fit 16 bits. Narrow strips down many rows would defeat the prefetcher.
HWY_INLINE int64_t rows_of_strips(int64_t columns) {
  const int64_t strip = 4 * lanes(Bytes{});
  return columns <= strip ? 256 : strip < 256 && columns >= 1024 ? 16 : 64;
}

template <Type kType, bool kSpread>
void byte_columns(const RowSet& set, int64_t columns, MomentArrays into, double seen,
                  ColumnScratch& scratch) {
  auto* sum_totals = reinterpret_cast<uint32_t*>(scratch.bytes[0]);
  auto* square_totals = reinterpret_cast<uint32_t*>(scratch.bytes[1]);
  int64_t added = 0;
  const auto flush = [&]() HWY_ATTR {
    const int32_t* sums = to_column_order(sum_totals, columns);
    const int32_t* squares = kSpread ? to_column_order(square_totals, columns) : nullptr;
    const auto count = static_cast<double>(std::exchange(added, 0));
    merge_each<kSpread>(into, seen, count, columns, [&](int64_t column) KEEL_LAMBDA {
      return from_pivot(count, kBias<kType>, sums[column], kSpread ? squares[column] : 0);
    });
    seen += count;
  };
  for_blocks(set, kSpread ? 64 : rows_of_strips(columns), [&](const Rows rows) HWY_ATTR {
    if (added + rows.count > kSquaresInInt32) flush();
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
bool column_sums(const RowSet& set, int64_t columns, float* HWY_RESTRICT sums,
                 ColumnScratch& scratch) {
  auto* totals = reinterpret_cast<uint32_t*>(scratch.bytes[0]);
  bool first = true;
  for_blocks(set, rows_of_strips(columns), [&](const Rows rows) HWY_ATTR {
    sum_bytes<kType>(rows, columns, std::exchange(first, false), totals);
  });
  const int32_t* ordered = to_column_order(totals, columns);
  const auto bias = static_cast<int32_t>(set.count * kBias<kType>);
  for (int64_t column = 0; column < columns; column += lanes(Ints{})) {
    store(hn::ConvertTo(Floats{}, hn::Add(load(Ints{}, ordered + column), splat(bias))), Floats{},
          sums + column);
  }
  return true;
}

template <Type kType>
void add_type(Kernels& kernels) {
  kernels.moments[static_cast<size_t>(kType)] = {
      {run_moments<kType, false>, run_moments<kType, true>},
      {byte_columns<kType, false>, byte_columns<kType, true>},
      column_sums<kType>};
}

}  // namespace

void add_byte_moments_kernels(Kernels& kernels) {
  add_type<Type::uint8>(kernels);
  add_type<Type::int8>(kernels);
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
