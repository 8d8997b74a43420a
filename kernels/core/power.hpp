// pow in float64 with no branch and no call, so that loops over it are vectorised.
#pragma once

#include <numbers>

#include "core/formulas.hpp"

namespace keel {

template <class To, class From>
KEEL_FORMULA To bits_as(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof(to));
  return to;
}

/// Coefficients from the constant term up. They go in pairs, which halves the chain of steps.
template <class... Higher>
KEEL_FORMULA double horner(double x, double constant, double linear, Higher... higher) {
  const double lowest = linear * x + constant;
  if constexpr (sizeof...(higher) == 0) {
    return lowest;
  } else {
    return horner(x, higher...) * (x * x) + lowest;
  }
}

/// Within 1e-13 of its value, for normal x above 0: twice the inverse tanh of (x - 1) / (x + 1).
KEEL_FORMULA double binary_log(double x) {
  constexpr uint64_t kOne = 0x3FF0000000000000, kHalfRoot = 0x3FE6A09E667F3BCD;
  constexpr uint64_t kTwoToThe52 = 0x4330000000000000;
  const uint64_t exponent = (bits_as<uint64_t>(x) + (kOne - kHalfRoot)) >> 52;
  const auto near_one = bits_as<double>(bits_as<uint64_t>(x) - (exponent << 52) + kOne);
  const double t = (near_one - 1) / (near_one + 1);
  const double series =
      horner(t * t, 1, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15);
  return 2 / std::numbers::ln2 * t * series +
         (bits_as<double>(kTwoToThe52 | exponent) - (0x1p52 + 1023));
}

/// Within 1e-11 of its value. Past 2^1000 either way, it is infinity or 0.
KEEL_FORMULA double binary_exp(double x) {
  const double shifted = x + (0x1.8p52 + 1023);
  const double fraction = (x - (shifted - (0x1.8p52 + 1023))) * std::numbers::ln2;
  const double series = horner(fraction, 1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720,
                               1.0 / 5040, 1.0 / 40320, 1.0 / 362880);
  const double result = series * bits_as<double>(bits_as<uint64_t>(shifted) << 52);
  return x > 1000 ? INFINITY : x < -1000 ? 0 : result;
}

/// With the special cases of the C library's pow.
KEEL_FORMULA double real_power(double x, double y) {
  const double size = ::fabs(x);
  const double log = size == 0 ? -INFINITY : size < INFINITY ? binary_log(size) : size;
  const bool is_one = (y == 0) | (x == 1) | ((x == -1) & (::fabs(y) == INFINITY));
  const double magnitude = binary_exp(is_one ? 0 : y * log);
  const double small = ::fabs(y) < 0x1p51 ? y : 0;
  const bool is_whole = round_half_even(small) == small;
  const bool is_odd = is_whole & (round_half_even(small / 2) != small / 2);
  const bool has_no_root = (x < 0) & (size < INFINITY) & !is_whole;
  return has_no_root ? NAN : is_odd ? ::copysign(magnitude, x) : magnitude;
}

}  // namespace keel
