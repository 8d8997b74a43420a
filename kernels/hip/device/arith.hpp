#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {
namespace {

__device__ uint32_t compute(const ArithLaunch& job, uint32_t first, uint32_t second) {
  using Method = ArithFormula::Method;
  const ArithFormula& formula = job.formula;
  if (job.swap_bytes[0]) first = swap_bytes(first);
  if (job.swap_bytes[1]) second = swap_bytes(second);
  if (formula.method == Method::fixed_point || formula.method == Method::integers) {
    const int32_t x = to_integer(first, job.types[0]);
    const int32_t y = to_integer(second, job.types[1]);
    const Range range = job.encoding.range;
    if (formula.method == Method::integers)
      return apply_integers(formula.op, x, y, range, formula.wraps);
    return static_cast<uint32_t>(saturate(
        (x * formula.weight[0] + y * formula.weight[1] + formula.bias) >> formula.shift, range));
  }
  const float x = decode(first, job.types[0]);
  const float y = decode(second, job.types[1]);
  return formula.method == Method::floats
             ? encode(apply_scaled<float>(formula.op, formula, x, y), job.encoding)
             : encode(apply_scaled<double>(formula.op, formula, x, y), job.encoding);
}

__global__ void combine(const ArithLaunch job) {
  if (thread_number() >= job.packs.walk.count) return;
  const auto at = job.packs.walk.at(static_cast<uint32_t>(thread_number()));
  const int count = job.packs.size_at(at);
  Pack pack =
      load_pack(job.in[0] + at[job.kFirst], job.packs.step[job.kFirst], count, job.types[0]);
  const Pack other =
      load_pack(job.in[1] + at[job.kSecond], job.packs.step[job.kSecond], count, job.types[1]);
  for (int lane = 0; lane < kPack; ++lane)
    pack.bits[lane] = compute(job, pack.bits[lane], other.bits[lane]);
  store_pack(pack, job.out + at[job.kOut], job.packs.step[job.kOut], count, job.encoding.type);
}

}  // namespace

inline void start(const ArithLaunch& launch, hipStream_t stream) {
  start(combine, launch.packs.walk.count, stream, launch);
}

}  // namespace keel::hip
