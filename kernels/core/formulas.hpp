// The scalar formulas that every backend shares. They are always inlined, so that no copy built
// for one instruction set is linked into another's code.
#pragma once

#define KEEL_FORMULA [[gnu::always_inline]] inline

namespace keel {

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

KEEL_FORMULA double std_of(double variance, double epsilon, double min_std) {
  const double std = __builtin_sqrt(variance + epsilon);
  return std < min_std ? min_std : std;
}

KEEL_FORMULA double inverse_or_zero(double value) { return value == 0 ? 0 : 1 / value; }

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

}  // namespace keel
