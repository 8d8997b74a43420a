// Means of zones. Sums are float64, which is exact for integers.
#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {
namespace {

enum : size_t { kN, kH, kW, kC };

/// The lanes that share a sum. Every wavefront holds a whole number of such teams.
constexpr int kTeam = 32;

/// The first lane's result is the sum.
__device__ double sum_of_team(double value) {
  for (int distance = kTeam / 2; distance > 0; distance /= 2)
    value += from_lane_above(value, distance, kTeam);
  return value;
}

/// Takes the lowest digit off a number.
__device__ int64_t take(int64_t& number, int64_t base) {
  const int64_t digit = number % base;
  number /= base;
  return digit;
}

__device__ Rect zone_of(const MeterLaunch& job, int64_t row, int64_t column) {
  const int64_t x = job.area.width * column / job.shape[kW];
  const int64_t y = job.area.height * row / job.shape[kH];
  return {job.area.x + x, job.area.y + y, job.area.width * (column + 1) / job.shape[kW] - x,
          job.area.height * (row + 1) / job.shape[kH] - y};
}

__global__ void sum_zones(const MeterLaunch job) {
  const int64_t task = thread_number() / kTeam;
  const int lane = static_cast<int>(threadIdx.x) % kTeam;
  int64_t item = task;
  const int64_t chunk = take(item, job.chunks);
  const int64_t channel = take(item, job.channels);
  const int64_t column = take(item, job.shape[kW]);
  const Rect zone = zone_of(job, take(item, job.shape[kH]), column);
  const bool active = item < job.batch;

  const double sum =
      in_plane(job.image, channel, [&](int index, const ImageView::Plane& plane, int64_t own) {
        const int64_t item_stride = index == 0   ? job.item_strides[0]
                                    : index == 1 ? job.item_strides[1]
                                                 : job.item_strides[2];
        double total = 0;
        for (int64_t y = zone.y + chunk; active && y < zone.y + zone.height; y += job.chunks) {
          const std::byte* row = plane.data + item * item_stride + own * plane.channel_stride +
                                 (y >> (index > 0 ? job.chroma_shift_y : 0)) * plane.row_stride;
          const int shift = index > 0 ? job.chroma_shift_x : 0;
          with_constant<Type::uint8>(job.image.type, [&](auto type) {
#pragma unroll 8
            for (int64_t x = zone.x + lane; x < zone.x + zone.width; x += kTeam)
              total += load_sample(job.image, row + (x >> shift) * plane.pixel_stride, type);
          });
        }
        return total;
      });
  const double total = sum_of_team(sum);
  if (active && lane == 0) job.sums[task] = total;
}

__global__ void finish_zones(const MeterLaunch job) {
  const int lane = static_cast<int>(threadIdx.x) % kTeam;
  int64_t n = thread_number() / kTeam;
  const int64_t c = take(n, job.shape[kC]);
  const int64_t w = take(n, job.shape[kW]);
  const int64_t h = take(n, job.shape[kH]);
  const bool active = n < job.shape[kN];
  const int64_t items = job.batch / job.shape[kN];
  const Rect zone = zone_of(job, h, w);
  auto count = static_cast<double>(items * zone.width * zone.height);

  const auto total_of = [&](int64_t channel) {
    double total = 0;
    for (int64_t item = n; active && item < n + items; ++item) {
      const double* sums =
          job.sums +
          (((item * job.shape[kH] + h) * job.shape[kW] + w) * job.channels + channel) * job.chunks;
#pragma unroll 8
      for (int64_t chunk = lane; chunk < job.chunks; chunk += kTeam) total += sums[chunk];
    }
    return sum_of_team(total);
  };
  double yuv[3] = {};
  for (int channel = 0; job.image.is_yuv && channel < 3; ++channel)
    yuv[channel] = total_of(channel) / count;
  if (job.image.is_yuv) count = 1;

  const int64_t pooled = job.channels / job.shape[kC];
  double total = 0;
  for (int64_t channel = c; channel < c + pooled; ++channel) {
    total += job.image.is_yuv ? mix_colour(job.image.matrix[channel], yuv, job.image.highest)
                              : total_of(channel);
  }
  count *= static_cast<double>(pooled);
  if (!active || lane != 0) return;

  const auto offset = [&](const int64_t (&strides)[4]) {
    return n * strides[kN] + h * strides[kH] + w * strides[kW] + c * strides[kC];
  };
  const double steps =
      rescaled_sum(total, count, job.input.zero_point, job.input.scale / job.out_scale) / count;
  store_bits(encode(steps, job.encoding), job.out + offset(job.out_strides), job.encoding.type);
  if (job.report != nullptr)
    job.report[offset(job.report_strides)] = to_real(total / count, job.input);
}

}  // namespace

inline void start(const MeterLaunch& launch, hipStream_t stream) {
  const int64_t zones = launch.shape[kH] * launch.shape[kW];
  start(sum_zones, launch.batch * zones * launch.channels * launch.chunks * kTeam, stream, launch);
  start(finish_zones, launch.shape[kN] * zones * launch.shape[kC] * kTeam, stream, launch);
}

}  // namespace keel::hip
