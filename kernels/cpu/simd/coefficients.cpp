// From moments to coefficients or means, in plain loops over doubles that compilers vectorise.
#include "core/formulas.hpp"
#include "cpu/simd/ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

template <class Sum>
void rescale_sums(const Sum* sums, int64_t size, const Rescale& given, float* means) {
  const Rescale rescale = given;
  const double count = rescale.count;
  const double inverse = 1 / count;
  const auto write = [&](auto mean_of) KEEL_LAMBDA {
    for (int64_t index = 0; index < size; ++index) {
      means[index] = static_cast<float>(
          mean_of(rescaled_sum(sums[index], count, rescale.zero_point, rescale.ratio)));
    }
  };
  // Only a tie between two integers shows the last bit of the quotient.
  if (!rescale.round) return write([&](double total) KEEL_LAMBDA { return total * inverse; });
  write([&](double total) KEEL_LAMBDA {
    return round_half_even(rescale.exact ? divide_by_count(total, count, inverse) : total / count);
  });
}

/// Leaves the rounding to the store, but near a tie that float32 cannot tell.
void rescale_floats(float* sums, int64_t size, const Rescale& rescale) {
  const Floats d;
  const auto count = static_cast<float>(rescale.count);
  const auto zero = static_cast<float>(rescale.count * rescale.zero_point);
  const auto ratio = static_cast<float>(rescale.ratio);
  const auto factor = static_cast<float>(rescale.ratio / rescale.count);
  const auto write = [&](auto mean_of) KEEL_LAMBDA {
    for (int64_t index = 0; index < size; index += lanes(d)) {
      store(mean_of(hn::Sub(load(d, sums + index), splat(zero)), sums + index), d, sums + index);
    }
  };
  if (!rescale.exact || !rescale.round) {
    return write([&](FloatVec total, float*) KEEL_LAMBDA { return hn::Mul(total, splat(factor)); });
  }
  int exponent = 0;
  if (::frexp(rescale.ratio, &exponent) == 0.5) {
    // The product is exact, and a quotient that is no tie lies too far from one to round to it.
    return write([&](FloatVec total, float*) KEEL_LAMBDA {
      return divide_exactly(hn::Mul(total, splat(ratio)), splat(count));
    });
  }
  write([&](FloatVec total, float* own) KEEL_LAMBDA {
    const FloatVec mean = hn::Mul(total, splat(factor));
    const FloatVec rounded = hn::Sub(hn::Add(mean, splat(kShifter)), splat(kShifter));
    const FloatVec reach =
        hn::MulAdd(hn::Abs(mean), splat(0x1p-22F), hn::Abs(hn::Sub(mean, rounded)));
    if (HWY_LIKELY(hn::AllTrue(d, hn::Lt(reach, splat(0.5F))))) return mean;
    rescale_sums(own, lanes(d), rescale, own);
    return load(d, own);
  });
}

void finish_moments(MomentArrays moments, int64_t size, const Spread& spread) {
  const auto [count, to_variance, epsilon, min_std] = spread;
  for (int64_t index = 0; index < size; ++index) moments.sum[index] /= count;
  if (moments.m2 == nullptr) return;
  for (int64_t index = 0; index < size; ++index) {
    moments.m2[index] = inverse_or_zero(std_of(moments.m2[index] * to_variance, epsilon, min_std));
  }
}

/// The steps are those of the statistics and of the parameters; -1 stands for any.
template <int kStatisticStep, int kParameterStep>
HWY_INLINE void fold_row(const FoldRow row, float* HWY_RESTRICT centres, float* HWY_RESTRICT gains,
                         float* HWY_RESTRICT biases) {
  for (int64_t index = 0; index < row.size; ++index) {
    const auto at = [&](Series series, int step) KEEL_LAMBDA {
      return series.values[index * (step < 0 ? series.step : step)];
    };
    const Coefficients folded =
        fold(at(row.mean, kStatisticStep),
             at(row.inverse_std, kStatisticStep) * at(row.gain, kParameterStep) * row.gain_factor,
             at(row.bias, kParameterStep) * row.bias_factor);
    centres[index] = folded.centre;
    gains[index] = folded.gain;
    biases[index] = folded.bias;
  }
}

void fold_coefficients(const FoldRow& row, float* out, int64_t spacing) {
  const auto has_steps = [&](int64_t statistics, int64_t parameters) {
    return row.mean.step == statistics && row.inverse_std.step == statistics &&
           row.gain.step == parameters && row.bias.step == parameters;
  };
  if (has_steps(1, 0)) return fold_row<1, 0>(row, out, out + spacing, out + 2 * spacing);
  if (has_steps(0, 1)) return fold_row<0, 1>(row, out, out + spacing, out + 2 * spacing);
  fold_row<-1, -1>(row, out, out + spacing, out + 2 * spacing);
}

}  // namespace

void add_coefficient_kernels(Kernels& kernels) {
  kernels.rescale_sums = rescale_sums<double>;
  kernels.rescale_floats = rescale_floats;
  kernels.finish_moments = finish_moments;
  kernels.fold_coefficients = fold_coefficients;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
