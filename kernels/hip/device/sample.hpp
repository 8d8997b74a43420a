// A thread makes all the channels of one pixel.
#pragma once

#include "hip/device/affine.hpp"

namespace keel::hip {
namespace {

/// Runs of at most two bytes need no loop, so all of a pixel's loads are under way together.
enum class Samples { byte_pairs, bytes, any };

/// Distances from the first tap keep a flat picture exactly flat.
template <Samples kSamples, class Tap>
__device__ __forceinline__ auto blend(const Taps::Run& run, const float* weights, Tap tap) {
  using Real = std::conditional_t<kSamples == Samples::any, double, float>;
  const Real base = tap(run.first);
  Real sum = 0;
  const auto add = [&](int32_t index) {
    sum += (tap(run.first + index) - base) * weights[run.weights + index];
  };
  if constexpr (kSamples == Samples::byte_pairs) {
    add(run.count - 1);
  } else {
#pragma unroll 4
    for (int32_t index = 1; index < run.count; ++index) add(index);
  }
  return base + sum;
}

template <Samples kSamples>
__device__ __forceinline__ double resample(const SampleLaunch& job, const Offsets<6>& item,
                                           const SampleLaunch::Fitting& fitting, int64_t x,
                                           int64_t y, int64_t channel) {
  const Type type = kSamples == Samples::any ? job.image.type : Type::uint8;
  return in_plane(job.image, channel, [&](int index, const ImageView::Plane& plane, int64_t own) {
    const std::byte* first = plane.data +
                             (index == 0   ? item[0]
                              : index == 1 ? item[1]
                                           : item[2]) +
                             own * plane.channel_stride;
    const int64_t* runs = fitting.runs[index > 0 ? 1 : 0];
    const Taps::Run across = job.runs[runs[0] + x];
    return blend<kSamples>(job.runs[runs[1] + y], job.weights, [&](int64_t row) {
      return blend<kSamples>(across, job.weights, [&](int64_t column) {
        return load_sample(job.image, first + row * plane.row_stride + column * plane.pixel_stride,
                           type);
      });
    });
  });
}

template <Samples kSamples>
KEEL_LEAN_KERNEL void sample(const SampleLaunch job) {
  if (thread_number() >= int64_t{job.items.count} * job.width.value * job.height.value) return;
  const auto pixel = static_cast<uint32_t>(thread_number());
  const uint32_t line = job.width.divide(pixel);
  const uint32_t number = job.height.divide(line);
  const uint32_t column = pixel - line * job.width.value;
  const uint32_t row = line - number * job.height.value;
  const auto item = job.items.at(number);
  const auto store = [&](int64_t channel, float value) {
    const auto offset = [&](const int64_t (&strides)[3]) {
      return column * strides[0] + row * strides[1] + channel * strides[2];
    };
    if (job.table != nullptr)
      value = apply(job.table[item[job.kEntry] + offset(job.entry_strides)], value);
    store_bits(encode(value, job.encoding), job.out + item[job.kOut] + offset(job.out_strides),
               job.encoding.type);
  };

  const bool placed = item[job.kPlacement] < job.fitting_count;
  const SampleLaunch::Fitting& fitting = job.fittings[placed ? item[job.kPlacement] : 0];
  const int64_t x = int64_t{column} - fitting.target.x;
  const int64_t y = int64_t{row} - fitting.target.y;
  if (!placed || x < 0 || y < 0 || x >= fitting.target.width || y >= fitting.target.height) {
    const bool marks = job.padding == SampleLaunch::Padding::marked;
    for (int64_t channel = 0; channel < job.channels; ++channel)
      store(channel, marks ? __uint_as_float(job.kPaddingMark) : job.pad[channel]);
    return;
  }
  if (job.padding == SampleLaunch::Padding::filled_alone) return;

  const auto put = [&](int64_t channel, double value) {
    const bool is_nan = value != value;  // NOLINT(misc-redundant-expression)
    store(job.reversed ? job.channels - 1 - channel : channel,
          is_nan ? NAN : static_cast<float>(value));
  };
  if (!job.image.is_yuv && !job.mixes_gray && (job.channels != 3 || job.repeats)) {
    for (int64_t channel = 0; channel < job.channels; ++channel)
      put(channel, resample<kSamples>(job, item, fitting, x, y, job.repeats ? 0 : channel));
    return;
  }
  double samples[3];
  repeat<3>([&](int channel) {
    samples[channel] = resample<kSamples>(job, item, fitting, x, y, channel);
  });
  double gray = 0;
  repeat<3>([&](int channel) {
    const double colour = job.image.is_yuv
                              ? mix_colour(job.image.matrix[channel], samples, job.image.highest)
                              : samples[channel];
    gray += colour * job.gray_weights[channel];
    if (!job.mixes_gray) put(channel, colour);
  });
  for (int64_t channel = 0; job.mixes_gray && channel < job.channels; ++channel) put(channel, gray);
}

}  // namespace

inline void start(const SampleLaunch& launch, hipStream_t stream) {
  auto* kernel = launch.has_short_runs ? sample<Samples::byte_pairs> : sample<Samples::bytes>;
  if (launch.image.type != Type::uint8) kernel = sample<Samples::any>;
  start(kernel, int64_t{launch.items.count} * launch.width.value * launch.height.value, stream,
        launch);
}

}  // namespace keel::hip
