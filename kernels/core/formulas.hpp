// The scalar formulas that every backend shares. They are always inlined, so that no copy built
// for one instruction set is linked into another's code.
#pragma once

#include <cmath>
#include <cstdint>

#include "keel/view.hpp"

#if defined(__HIPCC__) || defined(__CUDACC__)
#define KEEL_FORMULA __host__ __device__ __forceinline__
#else
#define KEEL_FORMULA [[gnu::always_inline]] inline
#endif

namespace keel {

KEEL_FORMULA double to_stored(double real, const Quantization& quantization) {
  return real / quantization.scale + quantization.zero_point;
}

KEEL_FORMULA double to_real(double stored, const Quantization& quantization) {
  return (stored - quantization.zero_point) * quantization.scale;
}

/// A row of a ColourMatrix, applied to three values.
KEEL_FORMULA double mix_colour(const double* row, const double* values, double highest) {
  const double sum = values[0] * row[0] + values[1] * row[1] + values[2] * row[2] + row[3];
  return sum < 0 ? 0 : sum > highest ? highest : sum;
}

/// A sum of values, and the sum of their squared distances from their own mean.
struct Moments {
  double sum;
  double m2;
};

/// Moments from the sum and the sum of squares of `count` distances from a pivot.
KEEL_FORMULA Moments from_pivot(double count, double pivot, double distances, double squares) {
  const double spread = count * squares - distances * distances;
  return {count * pivot + distances, (spread < 0 ? 0 : spread) * (1 / count)};
}

/// The moments of two sets together. Equal means add exactly nothing to m2.
KEEL_FORMULA Moments merge(Moments a, double count_a, Moments b, double count_b) {
  const double gap = a.sum * count_b - b.sum * count_a;
  return {a.sum + b.sum, a.m2 + b.m2 + gap * gap * (1 / (count_a * count_b * (count_a + count_b)))};
}

// NaN passes through these three.

KEEL_FORMULA double clamp_magnitude(double value, double largest) {
  const double below = value > largest ? largest : value;
  return below < -largest ? -largest : below;
}

template <class Real>
KEEL_FORMULA Real std_of(Real variance, Real epsilon, Real min_std) {
  const Real std =
      sizeof(Real) == sizeof(float) ? ::sqrtf(variance + epsilon) : ::sqrt(variance + epsilon);
  return std < min_std ? min_std : std;
}

KEEL_FORMULA double inverse_or_zero(double value) { return value == 0 ? 0 : 1 / value; }

/// A step of an exponential average. A value that is not finite would stay for ever, so it starts
/// the average again.
KEEL_FORMULA double smooth(double earlier, double now, double weight) {
  return weight > 0 && earlier * 0 == 0 ? now + (earlier - now) * weight : now;
}

/// y = (x - centre) * gain + bias
struct Coefficients {
  float centre;
  float gain;
  float bias;
};

/// Coefficients for (x - mean) * gain + bias. What float32 loses of the mean goes into the bias.
KEEL_FORMULA Coefficients fold(double mean, double gain, double bias) {
  const double finite = clamp_magnitude(gain, __FLT_MAX__);
  const auto centre = static_cast<float>(mean);
  return {centre, static_cast<float>(finite), static_cast<float>(bias - (mean - centre) * finite)};
}

/// A sum of stored values in steps of the output. Divided by the count, it is their mean.
KEEL_FORMULA double rescaled_sum(double sum, double count, double zero_point, double ratio) {
  return (sum - count * zero_point) * ratio;
}

/// Rounds to nearest, ties to even; values of 2^51 and more stay as large as they are.
KEEL_FORMULA double round_half_even(double value) {
  constexpr double kShifter = 0x1.8p52;
  return value + kShifter - kShifter;
}

KEEL_FORMULA float from_float16(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float magnitude = static_cast<float>(exponent == 0 ? 2 * fraction : fraction + 1024) * 0x1p-25F *
                    static_cast<float>(1U << exponent);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

}  // namespace keel
