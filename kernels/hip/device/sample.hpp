// A thread makes all the channels of one pixel.
#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {
namespace {

/// Distances from the first tap keep a flat picture exactly flat.
template <class Tap>
__device__ double blend(const Taps::Run& run, const float* weights, Tap tap) {
  double base = 0;
  double sum = 0;
  for (int32_t index = 0; index < run.count; ++index) {
    const double value = tap(run.first + index);
    if (index == 0) {
      base = value;
    } else {
      sum = fma(value - base, static_cast<double>(weights[run.weights + index]), sum);
    }
  }
  return base + sum;
}

__device__ double resample(const SampleLaunch& job, const Offsets<5>& item,
                           const SampleLaunch::Fitting& fitting, int64_t x, int64_t y,
                           int64_t channel) {
  return in_plane(job.image, channel, [&](int index, const ImageView::Plane& plane, int64_t own) {
    const std::byte* first = plane.data +
                             (index == 0   ? item[0]
                              : index == 1 ? item[1]
                                           : item[2]) +
                             own * plane.channel_stride;
    const int64_t* runs = fitting.runs[index > 0 ? 1 : 0];
    const Taps::Run across = job.runs[runs[0] + x];
    return blend(job.runs[runs[1] + y], job.weights, [&](int64_t row) {
      return blend(across, job.weights, [&](int64_t column) {
        return load_sample(job.image, first + row * plane.row_stride + column * plane.pixel_stride);
      });
    });
  });
}

__global__ void sample(const SampleLaunch job) {
  const int64_t plane_size = int64_t{job.width.value} * job.height.value;
  if (thread_number() >= job.items.count * plane_size) return;
  const auto pixel = static_cast<uint32_t>(thread_number());
  const uint32_t row = job.width.divide(pixel);
  const uint32_t number = job.height.divide(row);
  const auto item = job.items.at(number);
  float* out = job.out + item[job.kOut] + (pixel - number * plane_size);

  const bool placed = item[job.kPlacement] < job.fitting_count;
  const SampleLaunch::Fitting& fitting = job.fittings[placed ? item[job.kPlacement] : 0];
  const int64_t x = pixel - row * job.width.value - fitting.target.x;
  const int64_t y = row - number * job.height.value - fitting.target.y;
  if (!placed || x < 0 || y < 0 || x >= fitting.target.width || y >= fitting.target.height) {
    for (int64_t channel = 0; channel < job.channels; ++channel) {
      out[channel * plane_size] = job.padding == SampleLaunch::Padding::marked
                                      ? __uint_as_float(job.kPaddingMark)
                                      : job.pad[channel];
    }
    return;
  }
  if (job.padding == SampleLaunch::Padding::filled_alone) return;

  const auto put = [&](int64_t channel, double value) {
    const bool is_nan = value != value;  // NOLINT(misc-redundant-expression)
    out[(job.reversed ? job.channels - 1 - channel : channel) * plane_size] =
        is_nan ? NAN : static_cast<float>(value);
  };
  if (!job.image.is_yuv && !job.mixes_gray) {
    for (int64_t channel = 0; channel < job.channels; ++channel) {
      put(channel, resample(job, item, fitting, x, y, job.repeats ? 0 : channel));
    }
    return;
  }
  double samples[3];
  for (int channel = 0; channel < 3; ++channel)
    samples[channel] = resample(job, item, fitting, x, y, channel);
  double gray = 0;
  for (int channel = 0; channel < 3; ++channel) {
    const double colour = job.image.is_yuv
                              ? mix_colour(job.image.matrix[channel], samples, job.image.highest)
                              : samples[channel];
    gray += colour * job.gray_weights[channel];
    if (!job.mixes_gray) put(channel, colour);
  }
  for (int64_t channel = 0; job.mixes_gray && channel < job.channels; ++channel) put(channel, gray);
}

}  // namespace

inline void start(const SampleLaunch& launch, hipStream_t stream) {
  start(sample, int64_t{launch.items.count} * launch.width.value * launch.height.value, stream,
        launch);
}

}  // namespace keel::hip
