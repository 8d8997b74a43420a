// Arithmetic on blocks of four vectors. The types and the op are chosen for each block, by branches
// that always go the same way, so that all stays in registers and yet types do not multiply.
#include "cpu/simd/activation.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

using Op = Arith::Op;

constexpr Floats kFloats;
constexpr int64_t kMostValues = 4 * hn::MaxLanes(kFloats);

/// A side's row as whole blocks. `spare` takes one that repeats a value, or is too short.
HWY_INLINE const std::byte* blocks_of(const ArithRows::Side& side, int64_t row, int64_t columns,
                                      std::byte* spare) {
  const std::byte* first = side.data + row * side.row_stride;
  const int64_t size = bytes_of(side.type);
  if (!side.repeats && columns >= lanes(Bytes{})) return first;
  uint32_t word = 0;
  for (int64_t at = 0; side.repeats && at < 4; ++at) {
    reinterpret_cast<std::byte*>(&word)[at] = first[at & (size - 1)];
  }
  for (int64_t part = 0; part < 4; ++part) {
    store(hn::Set(Words{}, word), Words{}, spare + part * lanes(Bytes{}));
  }
  if (!side.repeats) std::memcpy(spare, first, columns * size);
  return spare;
}

/// Calls body(x, y, out) for blocks that cover each row. The last may overlap the one before it.
template <class Body>
HWY_INLINE void for_blocks(const ArithRows job, Body body) {
  const int64_t block = lanes(Bytes{});
  const int64_t x_step = job.in[0].repeats ? 0 : bytes_of(job.in[0].type);
  const int64_t y_step = job.in[1].repeats ? 0 : bytes_of(job.in[1].type);
  const int64_t out_step = bytes_of(job.out_type);
  const int64_t last = HWY_MAX(job.columns - block, 0);
  alignas(64) std::byte spare[3][4 * kMostValues];
  for (int64_t row = 0; row < job.rows; ++row) {
    const std::byte* x = blocks_of(job.in[0], row, job.columns, spare[0]);
    const std::byte* y = blocks_of(job.in[1], row, job.columns, spare[1]);
    std::byte* out = job.columns < block ? spare[2] : job.out + row * job.out_stride;
    for (int64_t column = 0; column < job.columns; column += block) {
      const int64_t at = HWY_MIN(column, last);
      body(x + at * x_step, y + at * y_step, out + at * out_step);
    }
    if (job.columns < block) {
      std::memcpy(job.out + row * job.out_stride, out, job.columns * out_step);
    }
  }
}

/// Calls body(std::integral_constant) with the op.
template <class Body>
HWY_INLINE void with_op(Op op, Body body) {
#define KEEL_CASE(name) \
  case Op::name:        \
    return body(std::integral_constant<Op, Op::name>{})
  // clang-format off
  switch (op) {
    KEEL_CASE(add); KEEL_CASE(sub); KEEL_CASE(mul); KEEL_CASE(div); KEEL_CASE(min); KEEL_CASE(max);
    KEEL_CASE(absdiff); KEEL_CASE(squared_diff); KEEL_CASE(pow); KEEL_CASE(prelu); KEEL_CASE(equal);
    KEEL_CASE(not_equal); KEEL_CASE(greater); KEEL_CASE(greater_equal); KEEL_CASE(less);
    KEEL_CASE(less_equal);
  }
  // clang-format on
#undef KEEL_CASE
}

/// A block in float64, as a plain loop that compilers vectorise. The result replaces x.
HWY_NOINLINE void in_doubles(const ArithFormula formula, bool rounds, float* HWY_RESTRICT x,
                             const float* HWY_RESTRICT y) {
  const int64_t block = lanes(Bytes{});
  // g++ does not vectorise a choice by a flag.
  const double rounds_below = rounds ? INFINITY : 0;
  with_op(formula.op, [&](auto op) KEEL_LAMBDA {
    for (int64_t index = 0; index < block; ++index) {
      const auto result = apply_scaled<double>(op, formula, x[index], y[index]);
      x[index] =
          static_cast<float>(::fabs(result) < rounds_below ? round_half_even(result) : result);
    }
  });
}

/// For positive, normal x, within 2e-7 of its value: twice the inverse tanh of (x - 1) / (x + 1).
HWY_INLINE FloatVec log2(FloatVec x) {
  const IntVec exponent =
      hn::ShiftRight<23>(hn::Sub(to_bits(x), to_bits(splat(std::numbers::sqrt2_v<float> / 2))));
  const FloatVec near_one = from_bits(hn::Sub(to_bits(x), hn::Mul(exponent, splat(1 << 23))));
  const FloatVec t = divide(hn::Sub(near_one, splat(1.0F)), hn::Add(near_one, splat(1.0F)));
  constexpr float kTwice = 2 * std::numbers::log2e_v<float>;
  return hn::MulAdd(
      t, polynomial(hn::Mul(t, t), kTwice, kTwice / 3, kTwice / 5, kTwice / 7, kTwice / 9),
      hn::ConvertTo(kFloats, exponent));
}

/// Within 1e-5 up to 2^40, and 4e-5 beyond. It is `unsure` of results between 2^`largest` and
/// infinity, and of arguments that are not finite, or are very large or very small.
HWY_INLINE FloatVec power(FloatVec x, FloatVec y, float largest, hn::Mask<Floats>& unsure) {
  const FloatVec zero = splat(0.0F);
  const FloatVec size = hn::Abs(x);
  const auto is_zero = hn::Eq(x, zero);
  const FloatVec of_zero =
      hn::IfThenZeroElse(hn::Eq(y, zero), hn::CopySign(splat(999.0F), hn::Neg(y)));
  const FloatVec exponent = hn::IfThenElse(is_zero, of_zero, hn::Mul(y, log2(size)));
  const auto is_normal = hn::And(hn::Ge(size, splat(0x1p-126F)), hn::IsFinite(x));
  const auto is_usual = hn::And(hn::Or(is_zero, is_normal), hn::Lt(hn::Abs(y), splat(0x1p22F)));
  const auto is_large = hn::And(hn::Gt(exponent, splat(largest)), hn::Lt(exponent, splat(129.0F)));
  unsure = hn::Or(unsure, hn::Or(is_large, hn::Not(is_usual)));

  const FloatVec magnitude =
      hn::IfThenElse(hn::Gt(exponent, splat(125.0F)), splat(INFINITY),
                     hn::IfThenZeroElse(hn::Lt(exponent, splat(-125.0F)), power_of_two(exponent)));
  const FloatVec shifted = hn::Add(y, splat(kShifter));
  const auto is_whole = hn::Eq(hn::Sub(shifted, splat(kShifter)), y);
  const FloatVec odd = from_bits(hn::ShiftLeft<31>(to_bits(hn::IfThenElseZero(is_whole, shifted))));
  return hn::IfThenElse(hn::Or(is_whole, hn::Ge(x, zero)), hn::Or(magnitude, hn::And(x, odd)),
                        splat(NAN));
}

/// Where a comparison, or a power as a byte, may change because x and y were rounded to float32.
HWY_INLINE hn::Mask<Floats> rounding_matters(Op op, FloatVec x, FloatVec y) {
  const auto all_but_equal = [](FloatVec a, FloatVec b) KEEL_LAMBDA {
    return hn::Lt(hn::Abs(hn::Sub(a, b)), hn::Mul(hn::Abs(a), splat(0x1p-20F)));
  };
  if (op != Op::pow) return all_but_equal(x, y);
  // A negative base has a power only if the exponent is exactly whole.
  const FloatVec whole = hn::Sub(hn::Add(y, splat(kShifter)), splat(kShifter));
  return hn::Or(hn::Gt(hn::Abs(y), splat(32.0F)),
                hn::And(hn::Lt(x, splat(0.0F)), all_but_equal(y, whole)));
}

template <Op kOp>
HWY_INLINE FloatVec in_floats(FloatVec x, FloatVec y) {
  const auto truth = [](auto mask) KEEL_LAMBDA { return hn::IfThenElseZero(mask, splat(255.0F)); };
  if constexpr (kOp == Op::add) return hn::Add(x, y);
  if constexpr (kOp == Op::sub) return hn::Sub(x, y);
  if constexpr (kOp == Op::mul) return hn::Mul(x, y);
  if constexpr (kOp == Op::div) return divide_exactly(x, y);
  if constexpr (kOp == Op::min) return hn::IfThenElse(hn::Or(hn::Lt(x, y), hn::IsNaN(x)), x, y);
  if constexpr (kOp == Op::max) return hn::IfThenElse(hn::Or(hn::Gt(x, y), hn::IsNaN(x)), x, y);
  if constexpr (kOp == Op::absdiff) return hn::Abs(hn::Sub(x, y));
  if constexpr (kOp == Op::squared_diff) return hn::Mul(hn::Sub(x, y), hn::Sub(x, y));
  if constexpr (kOp == Op::prelu) return hn::IfThenElse(hn::Lt(x, splat(0.0F)), hn::Mul(x, y), x);
  if constexpr (kOp == Op::equal) return truth(hn::Eq(x, y));
  if constexpr (kOp == Op::not_equal) return truth(hn::Not(hn::Eq(x, y)));
  if constexpr (kOp == Op::greater) return truth(hn::Gt(x, y));
  if constexpr (kOp == Op::greater_equal) return truth(hn::Ge(x, y));
  if constexpr (kOp == Op::less) return truth(hn::Lt(x, y));
  if constexpr (kOp == Op::less_equal) return truth(hn::Le(x, y));
}

/// Loads a block of each side and leaves the result of in_doubles in `x`.
HWY_NOINLINE void block_in_doubles(const ArithRows& job, const ArithFormula& formula,
                                   const std::byte* first, const std::byte* second, float* x) {
  alignas(64) float y[kMostValues];
  for (int side = 0; side < 2; ++side) {
    FloatVec a, b, c, d;
    load_four(job.in[side].type, side == 0 ? first : second, a, b, c, d);
    store_four<Type::float32>(a, b, c, d, reinterpret_cast<std::byte*>(side == 0 ? x : y),
                              Saturation({}));
  }
  in_doubles(formula, job.out_type <= Type::int16, x, y);
}

void reals(const ArithRows& given, const ArithFormula& formula, const Finish& finish) {
  const ArithRows job = given;
  const Saturation saturation(finish);
  const Op op = formula.op;
  const bool checks =
      formula.method == ArithFormula::Method::doubles &&
      (op >= Op::equal || (op == Op::pow && bytes_of(job.out_type) == 1)) &&
      HWY_MIN(HWY_MIN(formula.gain[0], formula.gain[1]), formula.factor) > 0x1p-40 &&
      HWY_MAX(HWY_MAX(formula.gain[0], formula.gain[1]), formula.factor) < 0x1p40;
  const bool narrow = formula.method == ArithFormula::Method::floats || checks;
  const bool may_be_nan = op < Op::equal && (op == Op::div || op == Op::pow ||
                                             HWY_MAX(job.in[0].type, job.in[1].type) > Type::int16);
  const float largest_exponent = job.out_type > Type::int16 ? 40 : 200;
  const float zero[2] = {static_cast<float>(formula.zero[0]), static_cast<float>(formula.zero[1])};
  const float gain[2] = {static_cast<float>(formula.gain[0]), static_cast<float>(formula.gain[1])};
  const auto factor = static_cast<float>(formula.factor);
  const bool shifts = zero[0] != 0 || zero[1] != 0;
  const bool scales = gain[0] != 1 || gain[1] != 1;
  const bool has_factor = factor != 1;

  for_blocks(job, [&](const std::byte* first, const std::byte* second, std::byte* out) KEEL_LAMBDA {
    FloatVec x0, x1, x2, x3, y0, y1, y2, y3;
    const auto each = [&](auto body) KEEL_LAMBDA {
      body(x0, y0);
      body(x1, y1);
      body(x2, y2);
      body(x3, y3);
    };
    bool done = narrow;
    if (narrow) {
      if (job.in[0].type == Type::float32) prefetch_ahead(first, 4 * lanes(Bytes{}));
      load_four(job.in[0].type, first, x0, x1, x2, x3);
      load_four(job.in[1].type, second, y0, y1, y2, y3);
      if (shifts) {
        each([&](FloatVec& x, FloatVec& y) KEEL_LAMBDA {
          x = hn::Sub(x, splat(zero[0]));
          y = hn::Sub(y, splat(zero[1]));
        });
      }
      if (scales) {
        each([&](FloatVec& x, FloatVec& y) KEEL_LAMBDA {
          x = hn::Mul(x, splat(gain[0]));
          y = hn::Mul(y, splat(gain[1]));
        });
      }
      auto unsure = hn::FirstN(kFloats, 0);
      if (checks) {
        each([&](FloatVec& x, FloatVec& y)
                 KEEL_LAMBDA { unsure = hn::Or(unsure, rounding_matters(op, x, y)); });
        done = hn::AllFalse(kFloats, unsure);
      }
      with_op(op, [&](auto known) KEEL_LAMBDA {
        if constexpr (known == Op::pow) {
          each([&](FloatVec& x, FloatVec& y)
                   KEEL_LAMBDA { x = power(x, y, largest_exponent, unsure); });
          done = hn::AllFalse(kFloats, unsure);
        } else {
          each([&](FloatVec& x, FloatVec& y) KEEL_LAMBDA { x = in_floats<known>(x, y); });
        }
      });
      if (has_factor)
        each([&](FloatVec& x, FloatVec&) KEEL_LAMBDA { x = hn::Mul(x, splat(factor)); });
    }
    if (!done) {
      alignas(64) float results[kMostValues];
      block_in_doubles(given, formula, first, second, results);
      load_four(Type::float32, reinterpret_cast<std::byte*>(results), x0, x1, x2, x3);
    }
    store_four(job.out_type, may_be_nan, x0, x1, x2, x3, out, saturation);
  });
}

void fixed_point(const ArithRows& job, const ArithFormula& given, const Finish& /*finish*/) {
  const ArithFormula formula = given;
  // Signed bytes are made unsigned on the way in, and signed again on the way out.
  const uint8_t x_flip = job.in[0].type == Type::int8 ? 128 : 0;
  const uint8_t y_flip = job.in[1].type == Type::int8 ? 128 : 0;
  const uint8_t out_flip = job.out_type == Type::int8 ? 128 : 0;
  const bool flips = (x_flip | y_flip | out_flip) != 0;
  const int32_t bias = formula.bias - x_flip * formula.weight[0] - y_flip * formula.weight[1] +
                       (out_flip << formula.shift);
  const auto finish = [&](IntVec sum)
                          KEEL_LAMBDA { return hn::ShiftRightSame(sum, formula.shift); };
  const auto flip = [&](auto bytes, uint8_t bit) KEEL_LAMBDA {
    return flips ? hn::Xor(bytes, hn::Set(hn::DFromV<decltype(bytes)>{}, bit)) : bytes;
  };
  for_blocks(job, [&](const std::byte* first, const std::byte* second, std::byte* out) KEEL_LAMBDA {
#if KEEL_PACKS
    IntVec sums[4] = {splat(bias), splat(bias), splat(bias), splat(bias)};
    add_weighed(flip(load(Bytes{}, first), x_flip), flip(load(Bytes{}, second), y_flip),
                formula.weight[1] * (1 << 16) + (formula.weight[0] & 0xFFFF), sums);
    const ByteVec packed =
        pack_blocks<false>(finish(sums[0]), finish(sums[1]), finish(sums[2]), finish(sums[3]));
    store(flip(packed, out_flip), Bytes{}, out);
#else
    const hn::Rebind<uint8_t, Floats> d;
    for (int64_t at = 0; at < lanes(Bytes{}); at += lanes(d)) {
      const IntVec x = hn::PromoteTo(Ints{}, flip(load(d, first + at), x_flip));
      const IntVec y = hn::PromoteTo(Ints{}, flip(load(d, second + at), y_flip));
      const IntVec sum =
          hn::Add(hn::Mul(x, splat(formula.weight[0])), hn::Mul(y, splat(formula.weight[1])));
      store(flip(hn::DemoteTo(d, finish(hn::Add(sum, splat(bias)))), out_flip), d, out + at);
    }
#endif
  });
}

template <class T>
HWY_INLINE void widen(const std::byte* HWY_RESTRICT from, int32_t* HWY_RESTRICT to) {
  for (int64_t index = 0; index < lanes(Bytes{}); ++index) {
    T value;
    std::memcpy(&value, from + index * sizeof(T), sizeof(T));
    to[index] = value;  // NOLINT(bugprone-signed-char-misuse)
  }
}

template <class T>
HWY_INLINE void cut(const int32_t* HWY_RESTRICT from, std::byte* HWY_RESTRICT to) {
  for (int64_t index = 0; index < lanes(Bytes{}); ++index) {
    const auto value = static_cast<T>(from[index]);
    std::memcpy(to + index * sizeof(T), &value, sizeof(T));
  }
}

/// Plain loops, which compilers vectorise where the op allows it.
void integers(const ArithRows& job, const ArithFormula& formula, const Finish& finish) {
  const Range range{finish.lowest, finish.highest};
  const bool wraps = formula.wraps;
  for_blocks(job, [&](const std::byte* first, const std::byte* second, std::byte* out) KEEL_LAMBDA {
    alignas(64) int32_t values[2][kMostValues];
    for (int side = 0; side < 2; ++side) {
      const std::byte* from = side == 0 ? first : second;
      const Type type = job.in[side].type;
      if (type == Type::uint8) widen<uint8_t>(from, values[side]);
      if (type == Type::int8) widen<int8_t>(from, values[side]);
      if (type == Type::uint16) widen<uint16_t>(from, values[side]);
      if (type == Type::int16) widen<int16_t>(from, values[side]);
      if (type == Type::int32) widen<int32_t>(from, values[side]);
    }
    with_op(formula.op, [&](auto op) KEEL_LAMBDA {
      for (int64_t index = 0; index < lanes(Bytes{}); ++index) {
        values[0][index] = apply_integers(op, values[0][index], values[1][index], range, wraps);
      }
    });
    const int64_t size = bytes_of(job.out_type);
    if (size == 1) cut<uint8_t>(values[0], out);
    if (size == 2) cut<uint16_t>(values[0], out);
    if (size == 4) cut<uint32_t>(values[0], out);
  });
}

template <class T, Op kOp>
void stored_as(const ArithRows& job, int32_t highest) {
  const hn::Repartition<T, Floats> d;
  const auto compute = [&](auto x, auto y) KEEL_LAMBDA {
    const auto truth = [&](auto mask) KEEL_LAMBDA { return hn::VecFromMask(d, mask); };
    if constexpr (kOp == Op::add) return hn::SaturatedAdd(x, y);
    if constexpr (kOp == Op::sub) return hn::SaturatedSub(x, y);
    if constexpr (kOp == Op::min) return hn::Min(x, y);
    if constexpr (kOp == Op::max) return hn::Max(x, y);
    if constexpr (kOp == Op::absdiff) return hn::SaturatedSub(hn::Max(x, y), hn::Min(x, y));
    if constexpr (kOp == Op::equal) return truth(hn::Eq(x, y));
    if constexpr (kOp == Op::not_equal) return truth(hn::Not(hn::Eq(x, y)));
    if constexpr (kOp == Op::greater) return truth(hn::Lt(y, x));
    if constexpr (kOp == Op::greater_equal) return truth(hn::Not(hn::Lt(x, y)));
    if constexpr (kOp == Op::less) return truth(hn::Lt(x, y));
    if constexpr (kOp == Op::less_equal) return truth(hn::Not(hn::Lt(y, x)));
  };
  for_blocks(job, [&](const std::byte* first, const std::byte* second, std::byte* out) KEEL_LAMBDA {
    for (size_t part = 0; part < sizeof(T); ++part) {
      const int64_t at = part * lanes(Bytes{});
      const auto result = compute(load(d, first + at), load(d, second + at));
      store(sizeof(T) == 1 ? result : hn::Min(result, hn::Set(d, static_cast<T>(highest))), d,
            out + at);
    }
  });
}

void stored(const ArithRows& job, const ArithFormula& formula, const Finish& finish) {
  const Type type = job.in[0].type;
  with_op(formula.op, [&](auto op) KEEL_LAMBDA {
    constexpr bool kKeepsType = op <= Op::absdiff && op != Op::mul && op != Op::div;
    if constexpr (kKeepsType) {
      if (type == Type::uint16) return stored_as<uint16_t, op>(job, finish.highest);
    }
    if constexpr (kKeepsType || op >= Op::equal) {
      if (type == Type::int8) return stored_as<int8_t, op>(job, finish.highest);
      stored_as<uint8_t, op>(job, finish.highest);
    }
  });
}

}  // namespace

void add_arith_kernels(Kernels& kernels) {
  using Method = ArithFormula::Method;
  kernels.arith[static_cast<size_t>(Method::floats)] = reals;
  kernels.arith[static_cast<size_t>(Method::doubles)] = reals;
  kernels.arith[static_cast<size_t>(Method::fixed_point)] = fixed_point;
  kernels.arith[static_cast<size_t>(Method::integers)] = integers;
  kernels.arith_stored = stored;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
