// What each Arith::Op and a depthwise filter compute, for one element, on every backend.
#pragma once

#include <cmath>
#include <type_traits>

#include "core/formulas.hpp"
#include "core/limits.hpp"
#include "core/power.hpp"
#include "keel/arith.hpp"

namespace keel {

/// How stored values become the steps of an output. An operation picks the cheapest method that
/// keeps the error bounds, and all backends follow it, so that they give the same bytes.
struct ArithFormula {
  enum class Method { floats, doubles, fixed_point, integers };

  Arith::Op op;
  Method method;
  /// Floats and doubles: op((x - zero) * gain, (operand - zero) * gain) * factor.
  double zero[2];
  double gain[2];
  double factor;
  /// Fixed point, for bytes: (x * weight + operand * weight + bias) >> shift, with the zero point.
  int32_t weight[2];
  int32_t bias;
  int shift;
  /// Integers: whether the result is cut to its low bits, and not clamped.
  bool wraps;
};

/// A NaN on either side gives NaN, but in a comparison.
template <class Number>
KEEL_FORMULA Number apply(Arith::Op op, Number x, Number y) {
  using Op = Arith::Op;
  // clang-format off
  switch (op) {
    case Op::add: return x + y;
    case Op::sub: return x - y;
    case Op::mul: return x * y;
    case Op::div: return x / y;
    case Op::min: return x < y || x != x ? x : y;  // NOLINT(misc-redundant-expression)
    case Op::max: return x > y || x != x ? x : y;  // NOLINT(misc-redundant-expression)
    case Op::absdiff: return x < y ? y - x : x - y;
    case Op::squared_diff: return (x - y) * (x - y);
    case Op::pow: return static_cast<Number>(real_power(static_cast<double>(x), static_cast<double>(y)));
    case Op::prelu: return x < 0 ? x * y : x;
    case Op::equal: return x == y ? 255 : 0;
    case Op::not_equal: return x != y ? 255 : 0;
    case Op::greater: return x > y ? 255 : 0;
    case Op::greater_equal: return x >= y ? 255 : 0;
    case Op::less: return x < y ? 255 : 0;
    case Op::less_equal: return x <= y ? 255 : 0;
  }
  // clang-format on
  return 0;
}

/// Real is float or double, as the method says.
template <class Real>
KEEL_FORMULA Real apply_scaled(Arith::Op op, const ArithFormula& formula, float x, float y) {
  return apply(op, (x - static_cast<Real>(formula.zero[0])) * static_cast<Real>(formula.gain[0]),
               (y - static_cast<Real>(formula.zero[1])) * static_cast<Real>(formula.gain[1])) *
         static_cast<Real>(formula.factor);
}

KEEL_FORMULA int64_t saturate(int64_t value, Range range) {
  return value < range.lowest ? range.lowest : value > range.highest ? range.highest : value;
}

/// Both have at most 32 bits and a sign. It is exact in its low 32 bits, or else clamped.
KEEL_FORMULA int64_t multiply(int64_t x, int64_t y, bool wraps) {
  if (wraps) return static_cast<int32_t>(static_cast<uint32_t>(x) * static_cast<uint32_t>(y));
  const Range range{-INT32_MAX - 1, INT32_MAX};
  return saturate(saturate(x, range) * saturate(y, range), range);
}

KEEL_FORMULA int64_t power(int64_t base, int64_t exponent, bool wraps) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = multiply(base, base, wraps)) {
    if (exponent % 2 != 0) result = multiply(result, base, wraps);
  }
  return result;
}

/// The low bits of the result are what is stored.
KEEL_FORMULA int32_t apply_integers(Arith::Op op, int64_t x, int64_t y, Range range, bool wraps) {
  using Op = Arith::Op;
  if (op == Op::pow && y < 0) return x == 0 ? range.highest : power(1 / x, -y, false);
  if (op == Op::div && y == 0) return x == 0 ? 0 : x > 0 ? range.highest : range.lowest;
  const int64_t result = op == Op::pow            ? power(x, y, wraps)
                         : op == Op::squared_diff ? multiply(x - y, x - y, wraps)
                                                  : apply(op, x, y);
  return static_cast<int32_t>(wraps ? result : saturate(result, range));
}

/// A depthwise filter's activation, in steps of the output.
struct Rectifier {
  bool absolute;
  float lowest;
  float highest;
};

}  // namespace keel
