#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {
namespace {

/// The input that a tap reads, or -1 where it reads the zero point.
__device__ int64_t input_of(const DepthwiseJob::Axis& axis, int64_t output, int tap,
                            bool replicates) {
  const int64_t index = output * axis.stride - axis.before + tap * axis.dilation;
  if (index >= 0 && index < axis.in_size) return index;
  return !replicates ? -1 : index < 0 ? 0 : axis.in_size - 1;
}

__global__ void filter(const DepthwiseLaunch job) {
  if (thread_number() >= job.outputs.count) return;
  const auto at = job.outputs.at(static_cast<uint32_t>(thread_number()));
  const DepthwiseJob::Channel& channel = job.channels[at[job.kChannel]];
  float sum = channel.bias_rest;
  for (int tap = 0; tap < DepthwiseJob::kTaps; ++tap) {
    const int64_t y = input_of(job.down, at[job.kRow], tap / 3, job.replicates);
    const int64_t x = input_of(job.across, at[job.kColumn], tap % 3, job.replicates);
    const float value =
        x < 0 || y < 0
            ? job.zero_point
            : decode(load_bits(job.in + at[job.kIn] + y * job.row_stride + x * job.pixel_stride,
                               job.type),
                     job.type);
    sum = fmaf(value, channel.weights[tap], sum);
  }
  float steps = (sum + channel.bias) * channel.factor;
  if (job.rectifier.absolute) steps = fabsf(steps);
  if (steps < job.rectifier.lowest) steps = job.rectifier.lowest;
  if (steps > job.rectifier.highest) steps = job.rectifier.highest;
  store_bits(encode(steps, job.encoding), job.out + at[job.kOut], job.encoding.type);
}

}  // namespace

inline void start(const DepthwiseLaunch& launch, hipStream_t stream) {
  start(filter, launch.outputs.count, stream, launch);
}

}  // namespace keel::hip
