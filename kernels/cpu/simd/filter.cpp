// 3×3 filters. A strip of columns keeps its weights in registers and walks down the rows, so that
// a pixel of three channels costs as much for each byte as one of many.
#include "cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;

/// Calls body(table, strips) for each place in the table at which a vector can start. Then
/// strips(strip) calls strip(in, out, count) for all the columns that have these weights.
template <int64_t kInBytes, int64_t kOutBytes, class D, class Body>
HWY_INLINE void for_strips(const FilterRows& job, D d, Body body) {
  const int64_t step = lanes(d);
  const int64_t cycle = job.period * step / HWY_MIN(job.period & -job.period, step);
  // Parts of vectors are slow, so a last strip overlaps the others if there are any.
  const int64_t rest = job.columns > step ? job.columns % step : 0;
  const int64_t starts = HWY_MIN(cycle, job.columns - rest);
  for (int64_t next = 0; next < starts + rest; next += step) {
    const int64_t first = next < starts ? next : job.columns - step;
    body(job.table + first % job.period, [&](auto strip) KEEL_LAMBDA {
      for (int64_t group = 0; group < job.groups; ++group) {
        const auto at = [&](int64_t column, auto count) KEEL_LAMBDA {
          strip(job.in + group * job.in_group_stride + column * kInBytes,
                job.out + group * job.out_group_stride + column * kOutBytes, count);
        };
        if (job.columns < step) at(0, job.columns);
        for (int64_t column = first; column + step <= job.columns; column += cycle)
          at(column, Whole{});
      }
    });
  }
}

HWY_INLINE FloatVec entry(const FilterRows& job, const float* table, int array) {
  const float* own = table + array * job.table_stride;
  return job.period == 1 ? splat(*own) : load(kFloats, own);
}

/// Calls write(sum) for each row. Where rows share their taps, each is read once for all three.
template <class Read, class Write>
HWY_INLINE void walk_down(const FilterRows& job, const std::byte* in, Read read, Write write) {
  if (kUnrolls && job.in_stride == job.tap_down) {
    read(in, std::true_type{}, std::false_type{}, std::false_type{});
    read(in + job.tap_down, std::true_type{}, std::true_type{}, std::false_type{});
    in += 2 * job.tap_down;
    // Three turns bring each sum back to its register.
    HWY_UNROLL(3)
    for (int64_t row = 0; row < job.rows; ++row, in += job.in_stride) {
      read(in, std::true_type{}, std::true_type{}, std::true_type{});
      write(row);
    }
    return;
  }
  for (int64_t row = 0; row < job.rows; ++row, in += job.in_stride) {
    read(in, std::true_type{}, std::false_type{}, std::false_type{});
    read(in + job.tap_down, std::false_type{}, std::true_type{}, std::false_type{});
    read(in + 2 * job.tap_down, std::false_type{}, std::false_type{}, std::true_type{});
    write(row);
  }
}

template <Type kIn, Type kOut>
void filter(const FilterRows& given, const Finish& finish) {
  const FilterRows job = given;
  const Rectifier rectifier = job.rectifier;
  const bool clamps = rectifier.lowest == 0;
  const Saturation saturation(finish);
  for_strips<kBytes<kIn>, kBytes<kOut>>(
      job, kFloats, [&](const float* table, auto strips) KEEL_LAMBDA {
        const auto at = [&](int array) KEEL_LAMBDA { return entry(job, table, array); };
        const FloatVec w0 = at(0), w1 = at(1), w2 = at(2), w3 = at(3), w4 = at(4), w5 = at(5),
                       w6 = at(6), w7 = at(7), w8 = at(8);
        const FloatVec bias = at(FilterRows::kBias), rest = at(FilterRows::kBiasRest),
                       factor = at(FilterRows::kFactor);
        strips([&](const std::byte* in, std::byte* out, auto count) KEEL_LAMBDA {
          // The sums that have had one row, two, and all three.
          FloatVec one = rest, two = rest, three = rest;
          const auto read = [&](const std::byte* row, auto top, auto middle,
                                auto bottom) KEEL_LAMBDA {
            const FloatVec left = load_as_float<kIn>(row, 0, count);
            const FloatVec centre = load_as_float<kIn>(row + job.tap_across, 0, count);
            const FloatVec right = load_as_float<kIn>(row + 2 * job.tap_across, 0, count);
            const auto add = [&](FloatVec a, FloatVec b, FloatVec c, FloatVec sum) KEEL_LAMBDA {
              return hn::MulAdd(right, c, hn::MulAdd(centre, b, hn::MulAdd(left, a, sum)));
            };
            if constexpr (bottom) three = add(w6, w7, w8, two);
            if constexpr (middle) two = add(w3, w4, w5, one);
            if constexpr (top) one = add(w0, w1, w2, rest);
          };
          walk_down(job, in, read, [&](int64_t row) KEEL_LAMBDA {
            FloatVec y = hn::Mul(hn::Add(three, bias), factor);
            if (rectifier.absolute) y = hn::Abs(y);
            if (clamps) {
              const FloatVec highest = splat(rectifier.highest);
              y = hn::IfThenZeroElse(hn::Lt(y, splat(0.0F)),
                                     hn::IfThenElse(hn::Gt(y, highest), highest, y));
            }
            store_from_float<kOut, kIn>(y, out + row * job.out_stride, 0, count, saturation);
          });
        });
      });
}

#if KEEL_PACKS
struct RowTaps {
  ByteVec left, centre, right;
};

// Each Row holds the weights of one row of the filter, made from the words of the four parts.
#if KEEL_X86
/// As pairs of 16 bits.
struct InPairs {
  HWY_INLINE explicit InPairs(const IntVec (&words)[4]) {
    for (int part = 0; part < 4; ++part) {
      const auto pairs = hn::BitCast(Pairs{}, words[part]);
      sides[part] = hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs));
      middles[part] = hn::ShiftRight<8>(pairs);
    }
  }

  HWY_INLINE IntVec add_to(IntVec sum, int part, const RowTaps& taps) const {
    const ByteVec zero = hn::Zero(Bytes{});
    const auto middle =
        zip<uint16_t>(part % 2 != 0, zip<uint8_t>(part > 1, taps.centre, zero), zero);
    sum = hn::Add(sum, dot_pairs(Ints{}, widen_pairs(part, taps.left, taps.right), sides[part]));
    return hn::Add(sum, dot_pairs(Ints{}, hn::BitCast(Pairs{}, middle), middles[part]));
  }

  hn::Vec<Pairs> sides[4], middles[4];
};
#else
/// As 16 bits for each tap, since Arm widens as it multiplies and adds.
struct InHalves {
  HWY_INLINE explicit InHalves(const IntVec (&words)[4]) {
    for (int half = 0; half < 2; ++half) {
      const auto low = hn::BitCast(Pairs{}, words[2 * half]);
      const auto high = hn::BitCast(Pairs{}, words[2 * half + 1]);
      const auto first_two = hn::ConcatEven(Pairs{}, high, low);
      weights[half][0] = hn::ShiftRight<8>(hn::ShiftLeft<8>(first_two));
      weights[half][1] = hn::ShiftRight<8>(first_two);
      weights[half][2] = hn::ShiftRight<8>(hn::ShiftLeft<8>(hn::ConcatOdd(Pairs{}, high, low)));
    }
  }

  HWY_INLINE IntVec add_to(IntVec sum, int part, const RowTaps& taps) const {
    sum = add_products(sum, part, taps.left, weights[part / 2][0]);
    sum = add_products(sum, part, taps.centre, weights[part / 2][1]);
    return add_products(sum, part, taps.right, weights[part / 2][2]);
  }

  hn::Vec<Pairs> weights[2][3];
};
#endif

#if HWY_TARGET == HWY_AVX3
/// As one word for each output, which one instruction of VNNI weighs and adds.
struct InQuads {
  HWY_INLINE explicit InQuads(const IntVec (&words)[4]) {
    for (int part = 0; part < 4; ++part) weights[part] = words[part];
  }

  HWY_INLINE IntVec add_to(IntVec sum, int part, const RowTaps& taps) const {
    const ByteVec quads =
        zip<uint16_t>(part % 2 != 0, zip<uint8_t>(part > 1, taps.left, taps.centre),
                      zip<uint8_t>(part > 1, taps.right, taps.right));
    return dot_quads(sum, hn::BitCast(Ints{}, quads), weights[part]);
  }

  IntVec weights[4];
};
#endif

template <Type kType, bool kRectifies, class Row>
void filter_bytes(const FilterRows& given, const Finish& finish) {
  const FilterRows job = given;
  const Bytes d;
  const Rectifier rectifier = job.rectifier;
  const auto byte_of = [&](float steps) {
    const float stored = static_cast<float>(round_half_even(steps)) + finish.zero_point;
    return hn::Set(hn::Rebind<Stored<kType>, Bytes>{},
                   HWY_MIN(HWY_MAX(stored, finish.lowest), finish.highest));
  };
  const int32_t zero_point = finish.zero_point;
  const auto lowest = byte_of(rectifier.lowest);
  const auto highest = byte_of(rectifier.highest);
  for_strips<1, 1>(job, d, [&](const float* table, auto strips) KEEL_LAMBDA {
    // Interleaving works within blocks of 16 bytes, so the table's lanes are moved to match.
    IntVec words[3][4], bias[4], factor[4];
    for (int64_t part = 0; part < 4; ++part) {
      const auto fetch = [&](int array) KEEL_LAMBDA {
        const float* own = table + array * job.table_stride;
        return to_bits(
            job.period == 1
                ? splat(*own)
                : load_apart(kFloats, reinterpret_cast<const std::byte*>(own + 4 * part), 64));
      };
      for (int row = 0; row < 3; ++row) words[row][part] = fetch(row);
      bias[part] = fetch(FilterRows::kBias);
      factor[part] = fetch(FilterRows::kFactor);
    }
    const Row weights[3] = {Row(words[0]), Row(words[1]), Row(words[2])};

    strips([&](const std::byte* in, std::byte* out, auto count) KEEL_LAMBDA {
      IntVec one[4], two[4], three[4];
      const auto read = [&](const std::byte* row, auto top, auto middle, auto bottom) KEEL_LAMBDA {
        const auto tap = [&](int index) KEEL_LAMBDA {
          const ByteVec bytes = load(d, row + index * job.tap_across, count);
          return kType == Type::int8 ? hn::Xor(bytes, hn::Set(d, 128)) : bytes;
        };
        const RowTaps taps{tap(0), tap(1), tap(2)};
        HWY_UNROLL(4)
        for (int part = 0; part < 4; ++part) {
          if constexpr (bottom) three[part] = weights[2].add_to(two[part], part, taps);
          if constexpr (middle) two[part] = weights[1].add_to(one[part], part, taps);
          if constexpr (top) one[part] = weights[0].add_to(bias[part], part, taps);
        }
      };
      walk_down(job, in, read, [&](int64_t row) KEEL_LAMBDA {
        const auto scale = [&](int part) KEEL_LAMBDA {
          const IntVec sum = kRectifies && rectifier.absolute ? hn::Abs(three[part]) : three[part];
          return round_unchecked(hn::Mul(hn::ConvertTo(kFloats, sum), from_bits(factor[part])));
        };
        const hn::Rebind<Stored<kType>, Bytes> own;
        auto bytes = hn::BitCast(own, pack_blocks<kType == Type::int8>(scale(0), scale(1), scale(2),
                                                                       scale(3), zero_point));
        if (kRectifies) bytes = hn::Min(hn::Max(bytes, lowest), highest);
        store(bytes, own, out + row * job.out_stride, count);
      });
    });
  });
}

template <Type kType, class Row>
void any_filter_bytes(const FilterRows& job, const Finish& finish) {
  const bool rectifies = job.rectifier.absolute || job.rectifier.lowest == 0;
  (rectifies ? filter_bytes<kType, true, Row> : filter_bytes<kType, false, Row>)(job, finish);
}

template <class Row>
void add_byte_filters(Kernels& kernels) {
  kernels.filter_bytes[0] = any_filter_bytes<Type::uint8, Row>;
  kernels.filter_bytes[1] = any_filter_bytes<Type::int8, Row>;
}
#endif

template <Type kType>
void add_type(Kernels& kernels) {
  kernels.filter[static_cast<size_t>(kType)][0] = filter<kType, kType>;
  kernels.filter[static_cast<size_t>(kType)][1] = filter<kType, Type::float32>;
}

}  // namespace

void add_filter_kernels(Kernels& kernels) {
  add_type<Type::uint8>(kernels);
  add_type<Type::int8>(kernels);
  add_type<Type::float32>(kernels);
#if KEEL_X86
  add_byte_filters<InPairs>(kernels);
#elif KEEL_A64
  add_byte_filters<InHalves>(kernels);
#endif
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) add_byte_filters<InQuads>(kernels);
#endif
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
