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
  /// The index on the innermost axis.
  uint32_t column;
};

/// Steps through N arrays together. Axis 0 is the innermost.
template <size_t N>
struct Walk {
  static constexpr int kCapacity = kJobRank + 1;

  Walk() = default;
  explicit Walk(const Nest<N>& nest) {
    for (size_t array = 0; array < N; ++array) origin[array] = nest.origin[array];
    for (size_t axis = 0; axis < nest.rank(); ++axis) add(nest[axis]);
  }

  /// Adds an outermost axis, even one of size 1.
  void add(const typename Nest<N>::Axis& axis) {
    sizes[rank] = Divisor(axis.size);
    std::ranges::copy(axis.stride, strides[rank++]);
    count *= static_cast<uint32_t>(axis.size);
  }

  [[nodiscard]] KEEL_FORMULA Offsets<N> at(uint32_t step) const {
    Offsets<N> offsets{};
    for (size_t array = 0; array < N; ++array) offsets.values[array] = origin[array];
    // A constant limit lets the compiler unroll this, and keep the arrays in constant memory.
    for (int axis = 0; axis < kCapacity; ++axis) {
      if (axis >= rank) break;
      const uint32_t outer = axis + 1 < rank ? sizes[axis].divide(step) : 0;
      const uint32_t index = step - outer * sizes[axis].value;
      if (axis == 0) offsets.column = index;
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

/// The neighbours that one thread takes, so that it can load and store them at once.
inline constexpr int kPack = 4;

/// A walk whose steps are packs along the innermost axis of array 0.
template <size_t N>
struct Packs {
  Packs() = default;
  explicit Packs(Nest<N> nest) {
    nest.simplify();
    auto inner = nest.take(0);
    length = static_cast<uint32_t>(inner.size);
    for (size_t array = 0; array < N; ++array) {
      walk.origin[array] = nest.origin[array];
      step[array] = inner.stride[array];
      inner.stride[array] *= kPack;
    }
    walk.add({divide_up(inner.size, kPack), inner.stride});
    for (size_t axis = 0; axis < nest.rank(); ++axis) walk.add(nest[axis]);
  }

  [[nodiscard]] KEEL_FORMULA int size_at(const Offsets<N>& offsets) const {
    const uint32_t left = length - offsets.column * kPack;
    return left < kPack ? static_cast<int>(left) : kPack;
  }

  Walk<N> walk;
  uint32_t length = 0;
  int64_t step[N] = {};
};

}  // namespace keel::hip
