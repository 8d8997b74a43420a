// A loop nest as device code has it: from a thread's number to its offsets.
#pragma once

#include "core/formulas.hpp"
#include "core/nest.hpp"

namespace keel::hip {

/// Divides numbers below 2^31 by a multiplication, which a GPU does ten times as fast.
struct Divisor {
  Divisor() = default;
  explicit Divisor(int64_t divisor) : value(static_cast<uint32_t>(divisor)) {
    while (int64_t{1} << shift < divisor) ++shift;
    magic = static_cast<uint32_t>(
        ((uint64_t{1} << shift) - divisor) * (uint64_t{1} << 32) / divisor + 1);
  }

  [[nodiscard]] KEEL_FORMULA uint32_t divide(uint32_t number) const {
    return (static_cast<uint32_t>(uint64_t{number} * magic >> 32) + number) >> shift;
  }

  uint32_t value = 1;
  uint32_t magic = 0;
  int shift = 0;
};

template <size_t N>
struct Offsets {
  KEEL_FORMULA int64_t operator[](size_t array) const { return values[array]; }

  int64_t values[N];
};

/// Steps through N arrays together. Axis 0 is the innermost.
template <size_t N>
struct Walk {
  static constexpr int kCapacity = kJobRank + 1;

  Walk() = default;
  explicit Walk(const Nest<N>& nest) { add(nest); }

  /// Adds outermost loops, and where they start.
  void add(const Nest<N>& nest) {
    for (size_t array = 0; array < N; ++array) origin[array] += nest.origin[array];
    for (size_t axis = 0; axis < nest.rank(); ++axis) add(nest[axis]);
  }

  // NOLINTNEXTLINE(readability-redundant-typename): hipcc is clang 15, which needs it.
  void add(const typename Nest<N>::Axis& axis) {
    if (axis.size == 1) return;
    sizes[rank] = Divisor(axis.size);
    std::ranges::copy(axis.stride, strides[rank++]);
    count *= static_cast<uint32_t>(axis.size);
  }

  [[nodiscard]] KEEL_FORMULA Offsets<N> at(uint32_t step) const {
    Offsets<N> offsets{};
    for (size_t array = 0; array < N; ++array) offsets.values[array] = origin[array];
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int axis = 0; axis < rank; ++axis) {
      const uint32_t outer = axis + 1 < rank ? sizes[axis].divide(step) : 0;
      const uint32_t index = step - outer * sizes[axis].value;
      for (size_t array = 0; array < N; ++array)
        offsets.values[array] += index * strides[axis][array];
      step = outer;
    }
    return offsets;
  }

  int rank = 0;
  uint32_t count = 1;
  int64_t origin[N] = {};
  Divisor sizes[kCapacity];
  int64_t strides[kCapacity][N] = {};
};

}  // namespace keel::hip
