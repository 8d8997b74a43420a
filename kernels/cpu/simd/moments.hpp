// The loops that the kernels for moments share.
#pragma once

#include "core/formulas.hpp"
#include "cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {

/// Rows at an even distance.
struct Rows {
  const std::byte* first;
  int64_t stride;
  int64_t count;

  HWY_INLINE const std::byte* operator[](int64_t row) const { return first + row * stride; }
};

/// Calls body(Rows) for at most `most` rows at a time, along the longer of the set's two axes.
template <class Body>
KEEL_INLINE void for_blocks(const RowSet& set, int64_t most, Body body) {
  if (set.count >= HWY_MIN(most, set.repeats)) {
    for (int64_t repeat = 0; repeat < set.repeats; ++repeat) {
      for (int64_t row = 0; row < set.count; row += most) {
        body(Rows{set.first + repeat * set.repeat_stride + row * set.stride, set.stride,
                  HWY_MIN(most, set.count - row)});
      }
    }
    return;
  }
  for (int64_t repeat = 0; repeat < set.repeats; repeat += most) {
    for (int64_t row = 0; row < set.count; ++row) {
      body(Rows{set.first + repeat * set.repeat_stride + row * set.stride, set.repeat_stride,
                HWY_MIN(most, set.repeats - repeat)});
    }
  }
}

/// Merges of_index(index) into each of `size` moments, in loops that compilers vectorise.
template <bool kSpread, class OfIndex>
KEEL_INLINE void merge_each(MomentArrays into, double seen, double count, int64_t size,
                            OfIndex of_index) {
  double* HWY_RESTRICT sum = into.sum;
  double* HWY_RESTRICT m2 = into.m2;
  const auto put = [&](int64_t index, Moments moments) KEEL_LAMBDA {
    sum[index] = moments.sum;
    if constexpr (kSpread) m2[index] = moments.m2;
  };
  if (seen == 0) {
    for (int64_t index = 0; index < size; ++index) put(index, of_index(index));
    return;
  }
  for (int64_t index = 0; index < size; ++index) {
    put(index, merge({sum[index], kSpread ? m2[index] : 0}, seen, of_index(index), count));
  }
}

/// Merges of_block(first, size) into each row's target, for blocks of at most `block` values.
template <Type kType, bool kSpread, class OfBlock>
KEEL_INLINE void merge_runs(const RowSet rows, int64_t columns, int64_t block,
                            const RunTargets targets, OfBlock of_block) {
  if (!kSpread && columns <= block && targets.seen == 0 && targets.seen_step == 0) {
    // Each row is a whole group, as in pooling, and may be too short to pay for a merge.
    for (int64_t row = 0; row < rows.count; ++row) {
      prefetch_ahead(rows.first + row * rows.stride, 1);
      targets.moments.sum[row * targets.stride] =
          of_block(rows.first + row * rows.stride, columns).sum;
    }
    return;
  }
  for (int64_t row = 0; row < rows.count; ++row) {
    const MomentArrays into{targets.moments.sum + row * targets.stride,
                            kSpread ? targets.moments.m2 + row * targets.stride : nullptr};
    const double seen = targets.seen + static_cast<double>(row) * targets.seen_step;
    for (int64_t column = 0; column < columns; column += block) {
      const int64_t size = HWY_MIN(block, columns - column);
      const Moments moments =
          of_block(rows.first + row * rows.stride + column * kBytes<kType>, size);
      merge_each<kSpread>(into, seen + static_cast<double>(column), static_cast<double>(size), 1,
                          [&](int64_t) KEEL_LAMBDA { return moments; });
    }
  }
}

/// The slow way: two passes in float64.
template <class ValueAt>
KEEL_INLINE Moments moments_of(int64_t count, ValueAt value_at) {
  Moments moments{};
  for (int64_t index = 0; index < count; ++index) moments.sum += value_at(index);
  const double mean = moments.sum / static_cast<double>(count);
  for (int64_t index = 0; index < count; ++index) {
    const double distance = value_at(index) - mean;
    moments.m2 += distance * distance;
  }
  return moments;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
