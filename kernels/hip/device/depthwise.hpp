#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {
namespace {

/// Where a tap reads, which is always inside the input.
struct Tap {
  __device__ Tap(const DepthwiseJob::Axis& axis, int64_t output, int tap, int64_t stride) {
    const int64_t index = output * axis.stride - axis.before + tap * axis.dilation;
    const int64_t inside = index < 0 ? 0 : index < axis.in_size ? index : axis.in_size - 1;
    offset = inside * stride;
    is_border = inside != index;
  }
  Tap() = default;

  int64_t offset;
  bool is_border;
};

/// A thread makes kRows outputs of a column. Each starts kShift taps below the last.
template <int kRows, int kShift>
KEEL_LEAN_KERNEL void filter(const DepthwiseLaunch job) {
  if (thread_number() >= job.outputs.count) return;
  const auto at = job.outputs.at(static_cast<uint32_t>(thread_number()));
  const DepthwiseJob::Channel channel = job.channels[at[job.kChannel]];
  constexpr int kInputRows = (kRows - 1) * kShift + 3;
  Tap columns[3];
  Tap rows[kInputRows];
  repeat<3>([&](int tap) { columns[tap] = {job.across, at[job.kColumn], tap, job.pixel_stride}; });
  repeat<kInputRows>([&](int tap) { rows[tap] = {job.down, at[job.kRow], tap, job.row_stride}; });

  float values[kInputRows * 3];
  with_constant<Type::uint8, Type::int8, Type::float32>(job.type, [&](auto type) {
    uint32_t bits[kInputRows * 3];
    repeat<kInputRows * 3>([&](int tap) {
      bits[tap] =
          load_bits(job.in + at[job.kIn] + rows[tap / 3].offset + columns[tap % 3].offset, type);
    });
    repeat<kInputRows * 3>([&](int tap) {
      const bool is_border = rows[tap / 3].is_border || columns[tap % 3].is_border;
      values[tap] = is_border && !job.replicates ? job.zero_point : decode(bits[tap], type);
    });
  });

  repeat<kRows>([&](int row) {
    if (at[job.kRow] + row >= job.down.out_size) return;
    float sum = channel.bias_rest;
    repeat<DepthwiseJob::kTaps>(
        [&](int tap) { sum = fmaf(values[row * kShift * 3 + tap], channel.weights[tap], sum); });
    float steps = (sum + channel.bias) * channel.factor;
    if (job.rectifier.absolute) steps = fabsf(steps);
    if (steps < job.rectifier.lowest) steps = job.rectifier.lowest;
    if (steps > job.rectifier.highest) steps = job.rectifier.highest;
    store_bits(encode(steps, job.encoding), job.out + at[job.kOut] + row * job.out_row_stride,
               job.encoding.type);
  });
}

}  // namespace

inline void start(const DepthwiseLaunch& launch, hipStream_t stream) {
  const int rows = launch.rows_for(launch.down.stride, launch.down.dilation);
  start(rows == 6   ? filter<6, 1>
        : rows == 3 ? filter<3, 2>
                    : filter<1, 1>,
        launch.outputs.count, stream, launch);
}

}  // namespace keel::hip
