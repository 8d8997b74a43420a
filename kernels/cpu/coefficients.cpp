#include "cpu/coefficients.hpp"

#include <cmath>

#include "core/formulas.hpp"
#include "core/nest.hpp"

namespace keel::cpu {

CoefficientMaker::CoefficientMaker(const Kernels& kernels, const MomentsJob& job,
                                   const Affine& affine, const Schedule& schedule, Record& record)
    : kernels_(kernels),
      job_(job),
      affine_(affine),
      record_(record),
      axes_(varying_axes(job)),
      size_(round_up(volume(schedule.block, axes_), 16)),
      strides_(schedule.local_strides(axes_)),
      local_groups_(schedule.local_strides(~job.reduced)),
      all_groups_(group_strides(job)),
      stored_(job) {
  if (has_varying_centre(job)) {
    const int64_t size = std::ssize(stored_.means);
    centres_.resize(3 * size);
    constexpr double kOne = 1;
    kernels.fold_coefficients(
        {{stored_.means.data(), 1}, {&kOne, 0}, {&kOne, 0}, {&kOne, 0}, 1, 0, size},
        centres_.data(), size);
  }
}

std::optional<CoefficientArrays> CoefficientMaker::centres() const {
  if (centres_.empty()) return std::nullopt;
  const float* first = centres_.data();
  return CoefficientArrays{first, first + stored_.means.size(), first + 2 * stored_.means.size()};
}

template <class Body>
void CoefficientMaker::for_groups(const Box& block, const Dims& strides, const Body& body) const {
  Nest<2> loops(only(block.size, ~job_.reduced), {&local_groups_, &strides});
  loops.origin[1] = dot(block.first, strides);
  loops.simplify();
  loops.for_each([&](const auto& at) { body(at[0], at[1]); });
}

void CoefficientMaker::finish_groups(const Box& block, MomentArrays groups, int64_t count) const {
  const int64_t size = span_of(block.size, local_groups_);
  const double scale = job_.input.quantization.scale;
  const auto values = static_cast<double>(count);
  const Spread spread{values, scale * scale / (values - affine_.ddof), affine_.epsilon,
                      affine_.min_std};
  if (count == 0) {
    // An item that is all padding has no statistics.
    std::fill_n(groups.sum, size, 0.0);
    if (groups.m2 != nullptr) std::fill_n(groups.m2, size, 0.0);
  } else {
    if (affine_.mean) centre_on_supplied(block, groups, values);
    if (job_.report && job_.report->variance) {
      for_groups(block, all_groups_, [&](int64_t group, int64_t at) {
        record_.spread[at] = groups.m2[group] * spread.to_variance;
      });
    }
    kernels_.finish_moments(groups, size, spread);
  }
  if (!record_.mean.empty()) record_groups(block, groups);
}

void CoefficientMaker::centre_on_supplied(const Box& block, MomentArrays groups,
                                          double count) const {
  for_groups(block, affine_.mean->strides, [&](int64_t group, int64_t at) {
    const double gap = groups.sum[group] / count - (centres_.empty() ? stored_.means[at] : 0);
    groups.m2[group] += count * gap * gap;
    groups.sum[group] = count * stored_.means[at];
  });
}

void CoefficientMaker::record_groups(const Box& block, MomentArrays groups) const {
  const double weight = job_.smooth && record_.filled ? record_.weight : 0;
  const bool has_std = groups.m2 != nullptr && !(job_.report && job_.report->variance);
  for_groups(block, all_groups_, [&](int64_t group, int64_t at) {
    record_.mean[at] = smooth(record_.mean[at], to_real(groups.sum[group], job_.input.quantization),
                              affine_.mean ? 0 : weight);
    if (has_std)
      record_.spread[at] = smooth(record_.spread[at], inverse_or_zero(groups.m2[group]), weight);
    if (weight == 0) return;
    groups.sum[group] = to_stored(record_.mean[at], job_.input.quantization);
    if (has_std) groups.m2[group] = inverse_or_zero(record_.spread[at]);
  });
}

CoefficientArrays CoefficientMaker::fill(const Box& block, MomentArrays finished,
                                         float* memory) const {
  const auto& mean = affine_.mean;
  const auto& std = affine_.std;
  const Supplied& gain = affine_.gain;
  const Supplied& bias = affine_.bias;
  const double* means =
      mean ? stored_.means.data() + dot(block.first, mean->strides) : finished.sum;
  const double* inverse_stds =
      std ? stored_.inverse_stds.data() + dot(block.first, std->strides) : finished.m2;
  const double* gains = gain.values.data() + dot(block.first, gain.strides);
  const double* biases = bias.values.data() + dot(block.first, bias.strides);

  Nest<5> loops(only(block.size, axes_),
                {&strides_, mean ? &mean->strides : &local_groups_,
                 std ? &std->strides : &local_groups_, &gain.strides, &bias.strides});
  loops.simplify();
  // A block at the edge may leave gaps, so that even its innermost axis is not adjacent.
  const auto row = loops.take(loops.rank() > 0 && loops[0].stride[0] == 1 ? 0 : loops.rank());
  loops.for_each([&](const auto& at) {
    kernels_.fold_coefficients({{means + at[1], row.stride[1]},
                                {inverse_stds + at[2], row.stride[2]},
                                {gains + at[3], row.stride[3]},
                                {biases + at[4], row.stride[4]},
                                stored_.gain_factor,
                                stored_.bias_factor,
                                row.size},
                               memory + at[0], size_);
  });
  return {memory, memory + size_, memory + 2 * size_};
}

}  // namespace keel::cpu
