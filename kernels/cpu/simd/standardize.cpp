// (x - mean) / std for small groups, in float32 throughout: float64 work for each group would cost
// more than its values do. All are taken as distances from their group's first, so a large
// mean loses nothing, and a constant group gives exactly 0.
#include "cpu/simd/moments.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;
/// Each step is taken for this many groups before the next, so that none waits for another.
constexpr int64_t kBatch = 256;
/// Between these, a std has lost nothing to underflow or overflow.
constexpr float kLeastStd = 0x1p-45F;
constexpr float kMostStd = 0x1p60F;

struct alignas(64) Batch {
  float mean[kBatch];
  float m2[kBatch];
  /// 0 where float32 may have been too narrow.
  float gain[kBatch];
};

/// Calls body(row, distances) for a vector of groups.
template <class Body>
HWY_INLINE void for_distances(const GroupTile& tile, int64_t group, Body body) {
  const FloatVec first = load(kFloats, tile.in + group);
  for (int64_t row = 1; row < tile.count; ++row) {
    body(row, hn::Sub(load(kFloats, tile.in + row * tile.stride + group), first));
  }
}

HWY_INLINE void add_up(const GroupTile tile, Batch& batch) {
  const FloatVec share = splat(1 / static_cast<float>(tile.count));
  for (int64_t group = 0; group < tile.groups; group += lanes(kFloats)) {
    // This is 0, unless a lone value is not finite.
    FloatVec sum = hn::Mul(load(kFloats, tile.in + group), splat(0.0F));
    for_distances(tile, group,
                  [&](int64_t, FloatVec distance) KEEL_LAMBDA { sum = hn::Add(sum, distance); });
    const FloatVec mean = hn::Mul(sum, share);
    FloatVec m2 = hn::Mul(mean, mean);
    for_distances(tile, group, [&](int64_t, FloatVec distance) KEEL_LAMBDA {
      m2 = hn::MulAdd(hn::Sub(distance, mean), hn::Sub(distance, mean), m2);
    });
    store(mean, kFloats, batch.mean + group);
    store(m2, kFloats, batch.m2 + group);
  }
}

/// A plain loop, which compilers vectorise. Returns whether any gain is 0.
HWY_INLINE bool find_gains(Batch& batch, int64_t groups, const Spread& spread) {
  const auto to_variance = static_cast<float>(spread.to_variance);
  const auto epsilon = static_cast<float>(spread.epsilon);
  const auto min_std = static_cast<float>(spread.min_std);
  int doubts = 0;
  for (int64_t group = 0; group < groups; ++group) {
    const float std = std_of(batch.m2[group] * to_variance, epsilon, min_std);
    const bool sound = (std > kLeastStd) & (std < kMostStd);
    batch.gain[group] = sound ? 1 / std : 0;
    doubts |= sound ? 0 : 1;
  }
  return doubts != 0;
}

HWY_INLINE void apply(const GroupTile tile, const Batch& batch) {
  for (int64_t group = 0; group < tile.groups; group += lanes(kFloats)) {
    const FloatVec gain = load(kFloats, batch.gain + group);
    const FloatVec bias = hn::NegMulAdd(load(kFloats, batch.mean + group), gain, splat(0.0F));
    store(bias, kFloats, tile.out + group);
    for_distances(tile, group, [&](int64_t row, FloatVec distance) KEEL_LAMBDA {
      store(hn::MulAdd(distance, gain, bias), kFloats, tile.out + row * tile.stride + group);
    });
  }
}

HWY_NOINLINE void in_doubles(const GroupTile& tile, int64_t group, const Spread& spread) {
  const auto value = [&](int64_t row) { return tile.in[row * tile.stride + group]; };
  const Moments moments = moments_of(tile.count, value);
  const double mean = moments.sum / spread.count;
  const double gain =
      inverse_or_zero(std_of(moments.m2 * spread.to_variance, spread.epsilon, spread.min_std));
  for (int64_t row = 0; row < tile.count; ++row) {
    tile.out[row * tile.stride + group] = static_cast<float>((value(row) - mean) * gain);
  }
}

/// A gain of 0 is right for a constant group, as a gray pixel is. Others are done again.
void settle_doubts(const GroupTile tile, const Batch& batch, const Spread& spread) {
  for (int64_t first = 0; first < tile.groups; first += lanes(kFloats)) {
    const FloatVec zero = splat(0.0F);
    FloatVec gaps = zero;
    for_distances(tile, first,
                  [&](int64_t, FloatVec distance) KEEL_LAMBDA { gaps = hn::Or(gaps, distance); });
    const auto doubtful = hn::Eq(load(kFloats, batch.gain + first), zero);
    if (hn::AllFalse(kFloats, hn::AndNot(hn::Eq(gaps, zero), doubtful))) continue;
    for (int64_t group = first; group < HWY_MIN(first + lanes(kFloats), tile.groups); ++group) {
      if (batch.gain[group] == 0) in_doubles(tile, group, spread);
    }
  }
}

void standardize(const GroupTile& whole, const Spread& spread) {
  Batch batch;
  for (int64_t first = 0; first < whole.groups; first += kBatch) {
    const GroupTile tile{whole.in + first, whole.out + first, whole.stride, whole.count,
                         HWY_MIN(kBatch, whole.groups - first)};
    add_up(tile, batch);
    const bool has_doubts =
        find_gains(batch, (tile.groups + lanes(kFloats) - 1) & -lanes(kFloats), spread);
    apply(tile, batch);
    if (has_doubts) settle_doubts(tile, batch, spread);
  }
}

}  // namespace

void add_standardize_kernel(Kernels& kernels) { kernels.standardize = standardize; }

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
