#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>

#include "keel/view.hpp"

namespace keel {

/// A tensor's axes, and one more for splitting its channels into groups.
inline constexpr size_t kJobRank = kMaxRank + 1;

/// One number for each axis of a job. Past its rank, sizes are 1 and strides are 0.
using Dims = std::array<int64_t, kJobRank>;
using AxisSet = std::bitset<kJobRank>;

inline constexpr Dims kNoStrides{};

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

inline Dims to_dims(const Shape& values, int64_t rest) {
  Dims dims;
  dims.fill(rest);
  std::ranges::copy(values, dims.begin());
  return dims;
}

constexpr int64_t dot(const Dims& index, const Dims& strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < kJobRank; ++axis) offset += index[axis] * strides[axis];
  return offset;
}

inline int64_t volume(const Dims& sizes, AxisSet axes = AxisSet{}.set()) {
  int64_t product = 1;
  for (size_t axis = 0; axis < kJobRank; ++axis) product *= axes[axis] ? sizes[axis] : 1;
  return product;
}

/// The elements from the first to the last, for strides that are not negative.
constexpr int64_t span_of(const Dims& sizes, const Dims& strides) {
  int64_t span = 1;
  for (size_t axis = 0; axis < kJobRank; ++axis) span += (sizes[axis] - 1) * strides[axis];
  return span;
}

/// Row-major strides over some axes, from the size of an element; 0 on the others.
inline Dims dense_strides_on(const Dims& sizes, AxisSet axes, int64_t stride = 1) {
  Dims strides{};
  for (size_t axis = kJobRank; axis-- > 0;) {
    if (!axes[axis]) continue;
    strides[axis] = stride;
    stride *= sizes[axis];
  }
  return strides;
}

inline Dims dense_strides(const Dims& sizes, int64_t size) {
  return dense_strides_on(sizes, AxisSet{}.set(), size);
}

/// The strides of two sets of axes together.
constexpr Dims joined(Dims first, const Dims& second) {
  for (size_t axis = 0; axis < kJobRank; ++axis) first[axis] += second[axis];
  return first;
}

/// The sizes with 1 for all other axes.
inline Dims only(Dims sizes, AxisSet axes) {
  for (size_t axis = 0; axis < kJobRank; ++axis) {
    if (!axes[axis]) sizes[axis] = 1;
  }
  return sizes;
}

/// A range of indices on each axis.
struct Box {
  Dims first{};
  Dims size{};

  [[nodiscard]] bool empty() const { return std::ranges::min(size) <= 0; }

  /// The part whose index on the axis is at least `begin` and below `end`.
  [[nodiscard]] Box within(size_t axis, int64_t begin, int64_t end) const {
    Box part = *this;
    part.first[axis] = std::max(first[axis], begin);
    part.size[axis] = std::min(first[axis] + size[axis], end) - part.first[axis];
    return part;
  }
};

/// A box cut into tiles of one size, but for smaller ones at the far edges.
class Grid {
 public:
  Grid(const Box& box, const Dims& tile) : box_(box), tile_(tile) {
    for (size_t axis = 0; axis < kJobRank; ++axis) {
      counts_[axis] = box.size[axis] <= tile[axis] ? 1 : divide_up(box.size[axis], tile[axis]);
    }
  }

  [[nodiscard]] int64_t size() const { return volume(counts_); }

  Box operator[](int64_t index) const {
    Box tile = box_;
    for (size_t axis = kJobRank; axis-- > 0;) {
      if (counts_[axis] == 1) continue;
      const int64_t skipped = index % counts_[axis] * tile_[axis];
      tile.first[axis] += skipped;
      tile.size[axis] = std::min(tile_[axis], box_.size[axis] - skipped);
      index /= counts_[axis];
    }
    return tile;
  }

 private:
  Box box_;
  Dims tile_;
  Dims counts_{};
};

}  // namespace keel
