// Bytes through tables, which take turns.
#include "cpu/simd/ops.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

template <int kPeriod>
void one_by_one(const ByteTables& tables, const std::byte* in, std::byte* out, int64_t size) {
  for (int64_t index = 0; index < size; index += kPeriod) {
    for (int turn = 0; turn < kPeriod; ++turn) {
      out[index + turn] = tables.results[turn][static_cast<uint8_t>(in[index + turn])];
    }
  }
}

#if HWY_TARGET == HWY_AVX3
template <int kPeriod>
void by_permutes(const ByteTables& tables, const std::byte* in, std::byte* out, int64_t size) {
  constexpr int64_t kLanes = 64;
  const Bytes d;
  ByteVec quarters[kPeriod][4];
  hn::Mask<Bytes> turns[kPeriod];
  constexpr uint64_t kFirstTurn = [] {
    uint64_t bits = 0;
    for (int lane = 0; lane < kLanes; lane += kPeriod) bits |= uint64_t{1} << lane;
    return bits;
  }();
  for (int turn = 0; turn < kPeriod; ++turn) {
    for (int64_t part = 0; part < 4; ++part)
      quarters[turn][part] = load(d, tables.results[turn] + kLanes * part);
    turns[turn] = {kFirstTurn << turn};
  }
  const auto look_up = [&](int64_t index, auto count, int64_t first) KEEL_LAMBDA {
    const ByteVec bytes = load(d, in + index, count);
    ByteVec low = bytes, high = bytes;
    for (int turn = 0; turn < kPeriod; ++turn) {
      const ByteVec(&own)[4] = quarters[(first + turn) % kPeriod];
      low = look_up_lanes(low, turns[turn], own[0], own[1]);
      high = look_up_lanes(high, turns[turn], own[2], own[3]);
    }
    store(hn::IfThenElse(hn::MaskFromVec(bytes), high, low), d, out + index, count);
  };
  int64_t index = 0;
  while (index + kPeriod * kLanes <= size) {
    HWY_UNROLL(4)
    for (int64_t at = 0; at < kPeriod * kLanes; at += kLanes)
      look_up(index + at, Whole{}, at % kPeriod);
    index += kPeriod * kLanes;
  }
  constexpr int64_t kWholePeriods = kLanes - kLanes % kPeriod;
  for (; index < size; index += kWholePeriods)
    look_up(index, HWY_MIN(kWholePeriods, size - index), 0);
}
#endif

template <int kPeriod>
void add_period(Kernels& kernels) {
  kernels.look_up[kPeriod - 1] = one_by_one<kPeriod>;
#if HWY_TARGET == HWY_AVX3
  kernels.looks_up_vectors = __builtin_cpu_supports("avx512vbmi") != 0;
  if (kernels.looks_up_vectors) kernels.look_up[kPeriod - 1] = by_permutes<kPeriod>;
#endif
}

}  // namespace

void add_look_up_kernels(Kernels& kernels) {
  add_period<1>(kernels);
  add_period<2>(kernels);
  add_period<3>(kernels);
  add_period<4>(kernels);
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
