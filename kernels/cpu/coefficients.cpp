#include "cpu/coefficients.hpp"

#include <cmath>

#include "core/formulas.hpp"
#include "core/nest.hpp"

namespace keel::cpu {
namespace {

AxisSet axes_of(const Supplied& supplied) {
  AxisSet axes;
  for (size_t axis = 0; axis < kJobRank; ++axis) axes[axis] = supplied.strides[axis] != 0;
  return axes;
}

AxisSet varying_axes(const MomentsJob& job, const Affine& affine) {
  return axes_of(affine.gain) | axes_of(affine.bias) |
         (affine.mean ? axes_of(*affine.mean) : ~job.reduced) |
         (affine.std ? axes_of(*affine.std) : ~job.reduced);
}

void put(float* memory, int64_t size, int64_t index, const Coefficients& values) {
  memory[index] = values.centre;
  memory[size + index] = values.gain;
  memory[2 * size + index] = values.bias;
}

/// A value that is not finite would stay for ever, so it starts the average again.
double smooth(double earlier, double now, double weight) {
  return weight > 0 && std::isfinite(earlier) ? now + (earlier - now) * weight : now;
}

}  // namespace

Dims group_strides(const MomentsJob& job) {
  Dims strides{};
  int64_t stride = 1;
  for (size_t axis = kJobRank; axis-- > 0;) {
    if (job.reduced[axis]) continue;
    strides[axis] = stride;
    stride *= job.shape[axis];
  }
  return strides;
}

CoefficientMaker::CoefficientMaker(const MomentsJob& job, const Affine& affine,
                                   const Schedule& schedule, Record& record)
    : job_(job),
      affine_(affine),
      record_(record),
      axes_(varying_axes(job, affine)),
      size_(round_up(volume(schedule.block, axes_), 16)),
      strides_(schedule.local_strides(axes_)),
      local_groups_(schedule.local_strides(~job.reduced)),
      all_groups_(group_strides(job)) {
  if (affine.std) {
    for (const double std : affine.std->values) inverse_stds_.push_back(1 / std);
  }
  if (!affine.mean) return;
  for (const double mean : affine.mean->values) stored_means_.push_back(to_stored(mean));
  if (!affine.std && (axes_of(*affine.mean) & job.reduced).any()) {
    const int64_t size = std::ssize(stored_means_);
    centres_.resize(3 * size);
    for (int64_t index = 0; index < size; ++index) {
      put(centres_.data(), size, index, fold(stored_means_[index], 1, 0));
    }
  }
}

double CoefficientMaker::to_stored(double real) const {
  return real / job_.input.quantization.scale + job_.input.quantization.zero_point;
}

double CoefficientMaker::to_real(double stored) const {
  return (stored - job_.input.quantization.zero_point) * job_.input.quantization.scale;
}

std::optional<CoefficientArrays> CoefficientMaker::centres() const {
  if (centres_.empty()) return std::nullopt;
  const float* first = centres_.data();
  return CoefficientArrays{first, first + stored_means_.size(), first + 2 * stored_means_.size()};
}

void CoefficientMaker::finish_groups(const Box& block, MomentArrays groups, int64_t count) const {
  const Dims& mean_strides = affine_.mean ? affine_.mean->strides : kNoStrides;
  Nest<2> loops(only(block.size, ~job_.reduced), {&local_groups_, &mean_strides});
  loops.origin[1] = dot(block.first, mean_strides);
  loops.simplify();

  const auto values = static_cast<double>(std::max<int64_t>(count, 1));
  const double scale = job_.input.quantization.scale;
  const double to_variance = count > 0 ? scale * scale / (values - affine_.ddof) : 0;
  loops.for_each([&](const auto& at) {
    // An item that is all padding has no moments.
    double& mean = groups.sum[at[0]];
    mean = count > 0 ? mean / values : 0;
    if (groups.m2 == nullptr) return;
    double& spread = groups.m2[at[0]];
    if (count == 0) spread = 0;
    if (affine_.mean) {
      const double gap = centres_.empty() ? mean - stored_means_[at[1]] : mean;
      spread += values * gap * gap;
      mean = stored_means_[at[1]];
    }
    spread *= to_variance;
  });
  const bool reports_variance = job_.report && job_.report->variance;
  if (reports_variance) record_groups(block, groups);
  if (groups.m2 != nullptr) {
    loops.for_each([&](const auto& at) {
      double& spread = groups.m2[at[0]];
      spread = std::max(std::sqrt(spread + affine_.epsilon), affine_.min_std);
    });
  }
  if (!reports_variance) record_groups(block, groups);
  if (groups.m2 != nullptr) {
    loops.for_each([&](const auto& at) {
      double& spread = groups.m2[at[0]];
      spread = spread == 0 || count == 0 ? 0 : 1 / spread;
    });
  }
}

void CoefficientMaker::record_groups(const Box& block, MomentArrays groups) const {
  if (record_.mean.empty()) return;
  const double weight = job_.smooth && record_.filled ? record_.weight : 0;
  Nest<2> loops(only(block.size, ~job_.reduced), {&local_groups_, &all_groups_});
  loops.origin[1] = dot(block.first, all_groups_);
  loops.for_each([&](const auto& at) {
    double& mean = record_.mean[at[1]];
    mean = smooth(mean, to_real(groups.sum[at[0]]), affine_.mean ? 0 : weight);
    if (weight > 0) groups.sum[at[0]] = to_stored(mean);
    if (groups.m2 == nullptr) return;
    double& spread = record_.spread[at[1]];
    groups.m2[at[0]] = spread = smooth(spread, groups.m2[at[0]], weight);
  });
}

CoefficientArrays CoefficientMaker::fill(const Box& block, MomentArrays finished,
                                         float* memory) const {
  const auto& mean = affine_.mean;
  const auto& std = affine_.std;
  const Supplied& gain = affine_.gain;
  const Supplied& bias = affine_.bias;
  const double* means =
      mean ? stored_means_.data() + dot(block.first, mean->strides) : finished.sum;
  const double* inverse_stds =
      std ? inverse_stds_.data() + dot(block.first, std->strides) : finished.m2;
  const double* gains = gain.values.data() + dot(block.first, gain.strides);
  const double* biases = bias.values.data() + dot(block.first, bias.strides);
  // An activation needs real values, so the output's scale follows it.
  const double to_output =
      affine_.activation == Activation::none ? 1 / job_.output.quantization.scale : 1;
  const double from_input = job_.input.quantization.scale * to_output;

  Nest<5> loops(only(block.size, axes_),
                {&strides_, mean ? &mean->strides : &local_groups_,
                 std ? &std->strides : &local_groups_, &gain.strides, &bias.strides});
  loops.simplify();
  const int64_t size = size_;
  loops.for_each([=](const auto& at) {
    put(memory, size, at[0],
        fold(means[at[1]], inverse_stds[at[2]] * gains[at[3]] * from_input,
             biases[at[4]] * to_output));
  });
  return {memory, memory + size, memory + 2 * size};
}

}  // namespace keel::cpu
