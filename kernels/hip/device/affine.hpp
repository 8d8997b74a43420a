#pragma once

#include "hip/device/strip.hpp"

namespace keel::hip {
namespace {

__device__ void fold_entry(const FoldLaunch& job, uint32_t entry) {
  const auto at = job.entries.at(entry);
  job.table[at[job.kEntry]] = {
      fold(job.means[at[job.kMean]],
           job.inverse_stds[at[job.kInverseStd]] * job.gains[at[job.kGain]] * job.gain_factor,
           job.biases[at[job.kBias]] * job.bias_factor)};
}

__global__ void fold_coefficients(const FoldLaunch job) {
  if (thread_number() < job.entries.count) fold_entry(job, static_cast<uint32_t>(thread_number()));
}

__device__ float apply(const Entry entry, float x) {
  return fmaf(x - entry.centre, entry.gain, entry.bias);
}

/// NaN stays NaN.
__device__ float activate(float x, Activation activation) {
  if (activation == Activation::silu) return x * sigmoid(x);
  if (activation == Activation::gelu) return x / 2 * erfcf(x * -0.70710678F);
  return x < 0 ? 0 : x;
}

KEEL_LEAN_KERNEL void apply_affine(const AffineLaunch job) {
  Strip strip(job.strips);
  Cursor<AffineLaunch::kIn, const std::byte> in(strip, job.in, job.type);
  Cursor<AffineLaunch::kOut, std::byte> out(strip, job.out, job.encoding.type);
  Cursor<AffineLaunch::kEntry, const Entry> entries(strip, job.table);
  Entry first[kPack];
  repeat<kPack>([&](int lane) {
    first[lane] = *(strip.has(0, lane) ? entries.address(0, lane) : job.table);
  });

  for (; !strip.is_done(); strip.advance()) {
    Batch<uint32_t> bits;
    Batch<float> values;
    in.load(bits);
    decode(bits, job.type, values);
    if (job.strips.jump[job.kEntry] == 0) {
      for_batch(
          [&](int pack, int lane) { values[pack][lane] = apply(first[lane], values[pack][lane]); });
    } else {
      entries.for_values([&](int pack, int lane, const Entry* entry) {
        values[pack][lane] = apply(*entry, values[pack][lane]);
      });
      entries.advance();
    }
    if (job.activation != Activation::none) {
      with_constant<Activation::silu>(job.activation, [&](auto activation) {
        for_batch([&](int pack, int lane) {
          values[pack][lane] = activate(values[pack][lane], activation) * job.scale;
        });
      });
    }
    encode(values, job.encoding, bits);
    out.store(bits);
  }
}

}  // namespace

inline void start(const FoldLaunch& launch, hipStream_t stream) {
  start(fold_coefficients, launch.entries.count, stream, launch);
}

inline void start(const AffineLaunch& launch, hipStream_t stream) {
  start(apply_affine, launch.strips.threads(), stream, launch);
}

}  // namespace keel::hip
