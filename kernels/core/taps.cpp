#include "core/taps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/box.hpp"

namespace keel {
namespace {

/// Keys' cubic with a = -0.5.
double cubic(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// A filter for outputs that lie `step` samples apart.
class Kernel {
 public:
  Kernel(Filter filter, double step)
      : filter_(filter),
        step_(step),
        width_(filter == Filter::bilinear ? 1 : std::max(step, 1.0)) {}

  /// The distance at which a sample's centre stops counting.
  [[nodiscard]] double reach() const {
    if (filter_ == Filter::area) return (step_ + 1) / 2;
    return filter_ == Filter::bicubic ? 2 * width_ : width_;
  }

  [[nodiscard]] double weight(double distance) const {
    if (filter_ == Filter::bicubic) return cubic(distance / width_);
    if (filter_ == Filter::area) return std::clamp(reach() - distance, 0.0, std::min(step_, 1.0));
    return std::max(0.0, width_ - distance);
  }

 private:
  Filter filter_;
  double step_;
  double width_;
};

/// Appends a run, without the zeros at its ends and scaled to a sum of 1.
void append(Taps& taps, int64_t first, std::span<const double> weights) {
  constexpr double kNegligible = 1e-10;
  for (; weights.size() > 1 && std::abs(weights.front()) < kNegligible; ++first) {
    weights = weights.subspan(1);
  }
  while (weights.size() > 1 && std::abs(weights.back()) < kNegligible) {
    weights = weights.first(weights.size() - 1);
  }
  const auto count = static_cast<int32_t>(weights.size());
  taps.runs.push_back({static_cast<int32_t>(first), count, std::ssize(taps.weights)});
  taps.longest = std::max(taps.longest, count);
  const double sum = std::ranges::fold_left(weights, 0.0, std::plus{});
  for (const double weight : weights) {
    taps.weights.push_back(count == 1 ? 1 : static_cast<float>(weight / sum));
  }
}

}  // namespace

Taps make_taps(const Stretch& stretch) {
  Taps taps;
  taps.begin = stretch.first / stretch.subsample;
  taps.size = divide_up(stretch.first + stretch.in_size, stretch.subsample) - taps.begin;
  taps.runs.reserve(stretch.out_size);
  taps.weights.reserve(2 * stretch.out_size);

  // Positions are whole multiples of 1 / unit of a sample, so that none drifts.
  const int64_t unit = 2 * stretch.out_size * stretch.subsample;
  const int64_t siting = stretch.cosited ? stretch.subsample - 1 : 0;
  const int64_t start = (2 * (stretch.first % stretch.subsample) + siting) * stretch.out_size;
  const double step = static_cast<double>(2 * stretch.in_size) / static_cast<double>(unit);
  const Filter filter = stretch.chroma && step < 1 ? Filter::bilinear : stretch.filter;
  const Kernel kernel(filter, step);
  const auto inside = [&](double sample) {
    return std::clamp<int64_t>(static_cast<int64_t>(sample), 0, taps.size - 1);
  };

  // Away from the edges, outputs that lie a whole number of samples apart share their weights.
  const int64_t period = unit / std::gcd(unit, 2 * stretch.in_size);
  const auto shift = static_cast<int32_t>(period * 2 * stretch.in_size / unit);

  std::vector<double> weights(std::min(taps.size, static_cast<int64_t>(2 * kernel.reach()) + 2));
  for (int64_t out = 0; out < stretch.out_size; ++out) {
    const int64_t position = start + (2 * out + 1) * stretch.in_size;
    if (filter == Filter::nearest) {
      append(taps, std::min(position / unit, taps.size - 1), std::array{1.0});
      continue;
    }
    const double centre = static_cast<double>(position) / static_cast<double>(unit) - 0.5;
    const int64_t first = inside(centre - kernel.reach() + 1);
    const int64_t last = inside(centre + kernel.reach());
    if (out >= period && first > shift && last < taps.size - 1) {
      taps.runs.emplace_back(taps.runs[out - period]).first += shift;
      continue;
    }
    const auto own = std::span(weights).first(last + 1 - first);
    for (auto sample = static_cast<double>(first); double& weight : own) {
      weight = kernel.weight(std::abs(sample++ - centre));
    }
    append(taps, first, own);
  }
  return taps;
}

}  // namespace keel
