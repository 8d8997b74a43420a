// From the partial moments of cells to the statistics of groups.
#pragma once

#include "hip/device/affine.hpp"
#include "hip/device/team.hpp"

namespace keel::hip {
namespace {

__device__ void finish_statistics(const GroupsLaunch& job, const Offsets<4>& at,
                                  const Partial& total) {
  const int64_t group = at[job.kGroup];
  const bool supplied = job.centres != nullptr;
  double mean = 0;
  double inverse_std = 0;
  double variance = 0;
  // An item that is all padding has no statistics.
  if (total.count > 0) {
    mean = total.moments.sum / total.count;
    const double m2 = total.moments.m2 + (supplied ? total.count * mean * mean : 0);
    variance = m2 * (job.input.scale * job.input.scale / (total.count - job.ddof));
    inverse_std = inverse_or_zero(std_of(variance, job.epsilon, job.min_std));
    if (supplied) mean = job.centres[at[job.kCentre]];
  }
  if (job.recorded_means != nullptr) {
    double& recorded = job.recorded_means[group];
    recorded =
        smooth(job.weight > 0 ? recorded : 0, to_real(mean, job.input), supplied ? 0 : job.weight);
    if (job.weight > 0) mean = to_stored(recorded, job.input);
  }
  if (job.recorded_spreads != nullptr) {
    double& recorded = job.recorded_spreads[group];
    recorded = job.records_variance ? variance
                                    : smooth(job.weight > 0 ? recorded : 0,
                                             inverse_or_zero(inverse_std), job.weight);
    if (job.weight > 0) inverse_std = inverse_or_zero(recorded);
  }
  job.means[group] = mean;
  if (job.inverse_stds != nullptr) job.inverse_stds[group] = inverse_std;
}

__device__ void finish_mean(const GroupsLaunch& job, const Offsets<4>& at, const Partial& total) {
  const double steps = rescaled_sum(total.moments.sum, total.count, job.input.zero_point,
                                    job.input.scale / job.out_scale) /
                       total.count;
  store_bits(encode(steps, job.encoding), job.out + at[job.kOut], job.encoding.type);
  if (job.recorded_means != nullptr) {
    job.recorded_means[at[job.kGroup]] = to_real(total.moments.sum / total.count, job.input);
  }
}

__global__ void finish_groups(const GroupsLaunch job) {
  const uint32_t size = job.team.value;
  const int64_t group = thread_number() >> job.team.shift;
  const Team team{size, 1, threadIdx.x & (size - 1), group < job.groups.count};
  const auto at = job.groups.at(team.active ? static_cast<uint32_t>(group) : 0);
  const auto for_members = [&](auto body) {
    if (!team.active) return;
#pragma unroll 4
    for (uint32_t member = team.place; member < job.members.count; member += size)
      body(job.partials[at[job.kPartial] + job.members.at(member)[0]]);
  };

  double totals[2] = {};
  for_members([&](const Partial& part) {
    totals[0] += part.moments.sum;
    totals[1] += part.count;
  });
  team.sum(totals);
  double m2[1] = {};
  if (job.inverse_stds != nullptr) {
    const double mean = totals[0] / totals[1];
    for_members([&](const Partial& part) {
      const double gap = part.moments.sum - part.count * mean;
      if (part.count > 0) m2[0] += part.moments.m2 + gap * gap / part.count;
    });
    team.sum(m2);
  }
  const Partial total{{totals[0], m2[0]}, totals[1]};
  if (team.active && team.place == 0) {
    job.out != nullptr ? finish_mean(job, at, total) : finish_statistics(job, at, total);
  }

  __syncthreads();
  for (uint32_t entry = team.place; team.active && entry < job.entries_in_group; entry += size)
    fold_entry(job.fold, static_cast<uint32_t>(at[job.kGroup]) * job.entries_in_group + entry);
}

}  // namespace

inline void start(const GroupsLaunch& launch, hipStream_t stream) {
  start(finish_groups, int64_t{launch.groups.count} * launch.team.value, stream, launch);
}

}  // namespace keel::hip
