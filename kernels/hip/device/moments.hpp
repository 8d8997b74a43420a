// Moments in float64, as distances from each thread's first value. They merge in an order that the
// sizes and the wavefront fix, with no atomics, so a run always gives the same bytes.
#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {
namespace {

__device__ Partial merged(const Partial& a, const Partial& b, bool has_spread) {
  if (!has_spread) return {{a.moments.sum + b.moments.sum, 0}, a.count + b.count};
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  return {merge(a.moments, a.count, b.moments, b.count), a.count + b.count};
}

struct Accumulator {
  __device__ void add(double value, bool has_spread) {
    if (has_spread) {
      if (count == 0) pivot = value;
      value -= pivot;
      squares = fma(value, value, squares);
    }
    sum += value;
    ++count;
  }

  [[nodiscard]] __device__ Partial result() const {
    if (count == 0) return {};
    return {from_pivot(count, pivot, sum, squares), static_cast<double>(count)};
  }

  double pivot = 0;
  double sum = 0;
  double squares = 0;
  uint32_t count = 0;
};

__device__ void add_rows(const MomentsLaunch& job, const Offsets<2>& cell, uint32_t first,
                         uint32_t end, Accumulator (&sums)[kPack]) {
  // Several loads are under way before the first is used.
  constexpr int kAhead = 4;
  with_type(job.type, [&](auto type) {
    for (uint32_t row = first; row < end; row += kAhead * job.down) {
      Pack packs[kAhead] = {};
      double centres[kAhead] = {};
      for (int ahead = 0; ahead < kAhead; ++ahead) {
        if (row + ahead * job.down >= end) continue;
        const auto at = job.rows.at(row + ahead * job.down);
        packs[ahead] =
            load_pack(job.in + cell[job.kIn] + at[job.kIn], size_of(type), job.width, type);
        if (job.centres != nullptr)
          centres[ahead] = job.centres[cell[job.kCentre] + at[job.kCentre]];
      }
      for (int ahead = 0; ahead < kAhead; ++ahead) {
        for (int lane = 0; lane < kPack; ++lane) {
          const uint32_t bits = packs[ahead].bits[lane];
          if (row + ahead * job.down >= end || lane >= job.width) continue;
          if (job.has_padding && bits == SampleLaunch::kPaddingMark) continue;
          sums[lane].add(decode(bits, type) - centres[ahead], job.has_spread);
        }
      }
    }
  });
}

__global__ void take_moments(const MomentsLaunch job) {
  __shared__ Partial shared[kPack][kBlock];
  const uint32_t thread = threadIdx.x;
  const uint32_t line = thread / job.across % job.down;
  const uint32_t in_block = thread / (job.across * job.down) * job.across + thread % job.across;
  const uint32_t chunk = blockIdx.x % job.chunks;
  const uint32_t step = blockIdx.x / job.chunks * job.steps_in_block() + in_block;
  const bool active = in_block < job.steps_in_block() && step < job.cells.count;

  Accumulator sums[kPack];
  if (active) {
    const auto edge = [&](uint64_t index) {
      return static_cast<uint32_t>(job.rows.count * index / job.chunks);
    };
    add_rows(job, job.cells.at(step), edge(chunk) + line, edge(chunk + 1), sums);
  }
  for (int lane = 0; lane < kPack; ++lane) shared[lane][thread] = sums[lane].result();
  for (uint32_t half = job.down / 2; half > 0; half /= 2) {
    __syncthreads();
    for (int lane = 0; active && line < half && lane < job.width; ++lane) {
      shared[lane][thread] =
          merged(shared[lane][thread], shared[lane][thread + half * job.across], job.has_spread);
    }
  }
  for (int lane = 0; active && line == 0 && lane < job.width; ++lane) {
    job.partials[(int64_t{chunk} * job.cells.count + step) * job.width + lane] =
        shared[lane][thread];
  }
}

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

__global__ void finish_groups(const GroupsLaunch job) {
  const int64_t group = thread_number() / job.team;
  const int lane = static_cast<int>(threadIdx.x) % job.team;
  const bool active = group < job.groups.count;
  const bool has_spread = job.inverse_stds != nullptr;
  const auto at = job.groups.at(active ? static_cast<uint32_t>(group) : 0);

  Partial total{};
  for (uint32_t member = lane; active && member < job.members.count; member += job.team) {
    total = merged(total, job.partials[at[job.kPartial] + job.members.at(member)[0]], has_spread);
  }
  for (int distance = job.team / 2; distance > 0; distance /= 2) {
    const auto above = [&](double value) { return from_lane_above(value, distance, job.team); };
    total = merged(total, {{above(total.moments.sum), above(total.moments.m2)}, above(total.count)},
                   has_spread);
  }
  if (!active || lane != 0) return;
  if (job.out == nullptr) return finish_statistics(job, at, total);

  const double steps = rescaled_sum(total.moments.sum, total.count, job.input.zero_point,
                                    job.input.scale / job.out_scale) /
                       total.count;
  store_bits(encode(steps, job.encoding), job.out + at[job.kOut], job.encoding.type);
  if (job.recorded_means != nullptr) {
    job.recorded_means[at[job.kGroup]] = to_real(total.moments.sum / total.count, job.input);
  }
}

}  // namespace

inline void start(const MomentsLaunch& launch, hipStream_t stream) {
  const int64_t blocks = divide_up(launch.cells.count, launch.steps_in_block()) * launch.chunks;
  start(take_moments, blocks * kBlock, stream, launch);
}

inline void start(const GroupsLaunch& launch, hipStream_t stream) {
  start(finish_groups, int64_t{launch.groups.count} * launch.team, stream, launch);
}

}  // namespace keel::hip
