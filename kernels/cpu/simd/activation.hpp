#pragma once

#include <numbers>

#include "cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {

/// Coefficients from the constant term up.
template <class... Higher>
KEEL_INLINE FloatVec polynomial(FloatVec x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

/// 2^x within 2e-7 of its value, from a minimax fit that is exact at 0.
KEEL_INLINE FloatVec power_of_two(FloatVec x) {
  return power_of_two(x, [](FloatVec fraction) KEEL_LAMBDA {
    return polynomial(fraction, 1.0F, 0.693146978F, 0.240222421F, 0.0555073374F, 0.00967151264F,
                      0.00132647272F);
  });
}

KEEL_INLINE FloatVec silu(FloatVec x) {
  const FloatVec decay = power_of_two(hn::Mul(x, splat(-std::numbers::log2e_v<float>)));
  return divide(x, hn::Add(decay, splat(1.0F)));
}

/// With Abramowitz and Stegun's formula 7.1.26 for erf, which is within 1.5e-7.
KEEL_INLINE FloatVec gelu(FloatVec x) {
  const FloatVec z = hn::Min(hn::Abs(x), splat(1e18F));
  const FloatVec one = splat(1.0F);
  const FloatVec t =
      divide(one, hn::MulAdd(z, splat(0.3275911F / std::numbers::sqrt2_v<float>), one));
  const FloatVec series =
      hn::Mul(t, polynomial(t, 0.254829592F / 2, -0.284496736F / 2, 1.421413741F / 2,
                            -1.453152027F / 2, 1.061405429F / 2));
  const FloatVec bell =
      power_of_two(hn::Mul(hn::Mul(z, z), splat(-std::numbers::log2e_v<float> / 2)));
  const FloatVec tail = hn::Mul(series, bell);
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, splat(0.0F)), tail, hn::Sub(one, tail)));
}

/// NaN stays NaN.
template <Activation kActivation>
KEEL_INLINE FloatVec activate(FloatVec x) {
  if constexpr (kActivation == Activation::silu) return silu(x);
  if constexpr (kActivation == Activation::gelu) return gelu(x);
  return hn::IfThenZeroElse(hn::Lt(x, splat(0.0F)), x);
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
