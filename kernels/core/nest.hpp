#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/box.hpp"

namespace keel {

/// Nested loops that step through N arrays together. Axis 0 is the innermost.
template <size_t N>
class Nest {
 public:
  using Offsets = std::array<int64_t, N>;

  struct Axis {
    int64_t size;
    Offsets stride;
  };

  Nest() = default;

  Nest(const Dims& sizes, const std::array<const Dims*, N>& strides) {
    for (size_t axis = kJobRank; axis-- > 0;) {
      if (sizes[axis] == 1) continue;
      Offsets stride;
      for (size_t array = 0; array < N; ++array) stride[array] = (*strides[array])[axis];
      add(sizes[axis], stride);
    }
  }

  /// Where the loops start.
  Offsets origin{};

  [[nodiscard]] size_t rank() const { return rank_; }
  Axis& operator[](size_t axis) { return axes_[axis]; }
  const Axis& operator[](size_t axis) const { return axes_[axis]; }

  /// Adds an outermost loop.
  void add(int64_t size, const Offsets& stride) {
    if (size != 1) axes_[rank_++] = {size, stride};
  }

  /// Removes a loop and returns it; past the rank, that is a loop of one step.
  Axis take(size_t axis) {
    if (axis >= rank_) return {1, {}};
    const Axis taken = axes_[axis];
    for (--rank_; axis < rank_; ++axis) axes_[axis] = axes_[axis + 1];
    return taken;
  }

  /// Moves the start of the loops along an axis.
  void advance(const Axis& axis, int64_t steps) {
    for (size_t array = 0; array < N; ++array) origin[array] += steps * axis.stride[array];
  }

  /// The same loops through some of the arrays.
  template <size_t M>
  [[nodiscard]] Nest<M> through(const std::array<size_t, M>& arrays) const {
    const auto pick = [&](const Offsets& all) {
      std::array<int64_t, M> some{};
      for (size_t at = 0; at < M; ++at) some[at] = all[arrays[at]];
      return some;
    };
    Nest<M> loops;
    loops.origin = pick(origin);
    for (size_t axis = 0; axis < rank_; ++axis)
      loops.add(axes_[axis].size, pick(axes_[axis].stride));
    return loops;
  }

  /// Orders the loops to walk array 0 forwards, and merges those that continue each other.
  void simplify() {
    for (size_t axis = 0; axis < rank_; ++axis) {
      if (axes_[axis].stride[0] < 0) reverse(axes_[axis]);
      for (size_t at = axis; at > 0 && depth(axes_[at]) < depth(axes_[at - 1]); --at) {
        std::swap(axes_[at], axes_[at - 1]);
      }
    }
    for (size_t axis = rank_; axis-- > 1;) {
      if (continues(axes_[axis - 1], axes_[axis])) axes_[axis - 1].size *= take(axis).size;
    }
  }

  /// Calls `body` with the offsets of each step.
  template <class Body>
  void for_each(Body&& body) const {
    const Axis inner = rank_ > 0 ? axes_[0] : Axis{1, {}};
    std::array<int64_t, kCapacity> index{};
    Offsets row = origin;
    for (;;) {
      Offsets at = row;
      for (int64_t step = 0; step < inner.size; ++step) {
        body(at);
        for (size_t array = 0; array < N; ++array) at[array] += inner.stride[array];
      }
      size_t axis = 1;
      for (; axis < rank_; ++axis) {
        const bool wraps = ++index[axis] == axes_[axis].size;
        const int64_t steps = wraps ? 1 - axes_[axis].size : 1;
        for (size_t array = 0; array < N; ++array) row[array] += steps * axes_[axis].stride[array];
        if (!wraps) break;
        index[axis] = 0;
      }
      if (axis >= rank_) return;
    }
  }

 private:
  static constexpr size_t kCapacity = kJobRank + 1;

  /// Sorts a broadcast axis outermost, since its stride of 0 wraps round.
  static uint64_t depth(const Axis& axis) { return static_cast<uint64_t>(axis.stride[0]) - 1; }

  static bool continues(const Axis& inner, const Axis& outer) {
    for (size_t array = 0; array < N; ++array) {
      if (outer.stride[array] != inner.stride[array] * inner.size) return false;
    }
    return true;
  }

  void reverse(Axis& axis) {
    advance(axis, axis.size - 1);
    for (int64_t& stride : axis.stride) stride = -stride;
  }

  std::array<Axis, kCapacity> axes_;
  size_t rank_ = 0;
};

}  // namespace keel
