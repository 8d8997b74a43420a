#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {

/// Threads that add their values together: `size` of them, `spacing` apart in the block.
struct Team {
  /// Replaces the first `count` values by the team's sums. The whole block must call it.
  template <int kMost>
  __device__ __forceinline__ void sum(double (&values)[kMost], int count = kMost) const {
    if (size == 1) return;
    __shared__ double shared[kMost][kBlock];
    const auto exchange = [&](bool gives, bool takes, uint32_t from, auto take) {
      repeat<kMost>([&](int at) {
        if (active && gives && at < count) shared[at][threadIdx.x] = values[at];
      });
      __syncthreads();
      repeat<kMost>([&](int at) {
        if (active && takes && at < count) take(values[at], shared[at][from]);
      });
    };
    for (uint32_t left = size; left > 1; left -= left / 2) {
      const uint32_t half = left - left / 2;
      exchange(place >= half && place < left, place + half < left, threadIdx.x + half * spacing,
               [](double& own, double other) { own += other; });
    }
    exchange(place == 0, true, threadIdx.x - place * spacing,
             [](double& own, double total) { own = total; });
  }

  uint32_t size;
  uint32_t spacing;
  uint32_t place;
  bool active;
};

}  // namespace keel::hip
