#pragma once

#include "hip/device/strip.hpp"

namespace keel::hip {
namespace {

using Method = ArithFormula::Method;
using Op = Arith::Op;

/// Calls body(op) with a Constant.
template <class Body, int... kOps>
__device__ __forceinline__ void with_op(Op op, Body body,
                                        std::integer_sequence<int, kOps...> /*all*/) {
  static_cast<void>(((op == Op{kOps} && (body(Constant<Op{kOps}>{}), true)) || ...));
}

/// For all ops but pow.
__device__ __forceinline__ void compute_floats(const ArithLaunch& job, Batch<uint32_t>& first,
                                               const Batch<uint32_t>& second) {
  Batch<float> x;
  Batch<float> y;
  decode(first, job.types[0], x);
  decode(second, job.types[1], y);
  const auto compute = [&](auto op) {
    if constexpr (decltype(op)::value != Op::pow) {
      for_batch([&](int pack, int lane) {
        x[pack][lane] = apply_scaled<float>(op, job.formula, x[pack][lane], y[pack][lane]);
      });
    }
  };
  constexpr int kOps = static_cast<int>(Op::less_equal) + 1;
  with_op(job.formula.op, compute, std::make_integer_sequence<int, kOps>{});
  encode(x, job.encoding, first);
}

template <Method kMethod>
__device__ uint32_t compute(const ArithLaunch& job, uint32_t first, uint32_t second) {
  const ArithFormula& formula = job.formula;
  if constexpr (kMethod == Method::doubles) {
    return encode(apply_scaled<double>(formula.op, formula, decode(first, job.types[0]),
                                       decode(second, job.types[1])),
                  job.encoding);
  }
  const int32_t x = to_integer(first, job.types[0]);
  const int32_t y = to_integer(second, job.types[1]);
  const Range range = job.encoding.range;
  if constexpr (kMethod == Method::integers)
    return apply_integers(formula.op, x, y, range, formula.wraps);
  return static_cast<uint32_t>(saturate(
      (x * formula.weight[0] + y * formula.weight[1] + formula.bias) >> formula.shift, range));
}

template <Method kMethod>
KEEL_LEAN_KERNEL void combine(const ArithLaunch job) {
  Strip strip(job.strips);
  Cursor<ArithLaunch::kFirst, const std::byte> first(strip, job.in[0], job.types[0]);
  Cursor<ArithLaunch::kSecond, const std::byte> second(strip, job.in[1], job.types[1]);
  Cursor<ArithLaunch::kOut, std::byte> out(strip, job.out, job.encoding.type);
  for (; !strip.is_done(); strip.advance()) {
    Batch<uint32_t> bits[2];
    first.load(bits[0]);
    second.load(bits[1]);
    repeat<2>([&](int side) {
      if (!job.swap_bytes[side]) return;
      for_batch(
          [&](int pack, int lane) { bits[side][pack][lane] = swap_bytes(bits[side][pack][lane]); });
    });
    const auto compute_one = [&](int pack, int lane) {
      bits[0][pack][lane] = compute<kMethod>(job, bits[0][pack][lane], bits[1][pack][lane]);
    };
    if constexpr (kMethod == Method::floats) {
      compute_floats(job, bits[0], bits[1]);
    } else if constexpr (kMethod == Method::fixed_point) {
      for_batch(compute_one);
    } else {
      // These are too long to copy for each pack.
#pragma unroll 1
      for (int pack = 0; pack < kBatch; ++pack)
        repeat<kPack>([&](int lane) { compute_one(pack, lane); });
    }
    out.store(bits[0]);
  }
}

}  // namespace

inline void start(const ArithLaunch& launch, hipStream_t stream) {
  const Method method = launch.formula.method;
  auto* kernel = combine<Method::doubles>;
  if (method == Method::floats && launch.formula.op != Op::pow) kernel = combine<Method::floats>;
  if (method == Method::fixed_point) kernel = combine<Method::fixed_point>;
  if (method == Method::integers) kernel = combine<Method::integers>;
  start(kernel, launch.strips.threads(), stream, launch);
}

}  // namespace keel::hip
