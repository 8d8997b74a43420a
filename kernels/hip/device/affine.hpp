#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {
namespace {

__global__ void fold_coefficients(const FoldLaunch job) {
  if (thread_number() >= job.entries.count) return;
  const auto at = job.entries.at(static_cast<uint32_t>(thread_number()));
  job.table[at[job.kEntry]] =
      fold(job.means[at[job.kMean]],
           job.inverse_stds[at[job.kInverseStd]] * job.gains[at[job.kGain]] * job.gain_factor,
           job.biases[at[job.kBias]] * job.bias_factor);
}

/// NaN stays NaN.
__device__ float activate(float x, Activation activation) {
  if (activation == Activation::silu) return __fdividef(x, 1 + __expf(-x));
  if (activation == Activation::gelu) return x / 2 * erfcf(x * -0.70710678F);
  return x < 0 ? 0 : x;
}

__global__ void apply_affine(const AffineLaunch job) {
  if (thread_number() >= job.packs.walk.count) return;
  const auto at = job.packs.walk.at(static_cast<uint32_t>(thread_number()));
  const int count = job.packs.size_at(at);
  float values[kPack];
  with_type(job.type, [&](auto type) {
    const Pack pack = load_pack(job.in + at[job.kIn], job.packs.step[job.kIn], count, type);
    for (int lane = 0; lane < kPack; ++lane) values[lane] = decode(pack.bits[lane], type);
  });

  const int64_t step = job.packs.step[job.kEntry];
  Coefficients own = job.table[at[job.kEntry]];
  for (int lane = 0; lane < kPack; ++lane) {
    if (step != 0 && lane > 0 && lane < count) own = job.table[at[job.kEntry] + lane * step];
    values[lane] = fmaf(values[lane] - own.centre, own.gain, own.bias);
  }
  if (job.activation != Activation::none) {
    for (float& value : values) value = activate(value, job.activation) * job.scale;
  }

  with_type(job.encoding.type, [&](auto type) {
    Encoding encoding = job.encoding;
    encoding.type = type;
    Pack pack;
    for (int lane = 0; lane < kPack; ++lane) pack.bits[lane] = encode(values[lane], encoding);
    store_pack(pack, job.out + at[job.kOut], job.packs.step[job.kOut], count, type);
  });
}

}  // namespace

inline void start(const FoldLaunch& launch, hipStream_t stream) {
  start(fold_coefficients, launch.entries.count, stream, launch);
}

inline void start(const AffineLaunch& launch, hipStream_t stream) {
  start(apply_affine, launch.packs.walk.count, stream, launch);
}

}  // namespace keel::hip
