#pragma once

#include <memory>
#include <new>

#include "core/box.hpp"
#include "cpu/simd/kernels.hpp"

namespace keel::cpu {

inline constexpr int64_t kCacheLine = 64;
/// The values in a tile, which stays in L1 between the steps that work on it.
inline constexpr int64_t kTileSize = 4096;

/// Equal arrays, each on cache lines of its own. Pages that no one touches cost nothing.
template <class T>
class Slots {
 public:
  Slots() = default;
  Slots(int64_t slots, int64_t size)
      : stride_(round_up(size * int64_t{sizeof(T)}, kCacheLine)),
        memory_(allocate(slots * stride_)) {}

  T* operator[](int64_t slot) const { return reinterpret_cast<T*>(memory_.get() + slot * stride_); }

 private:
  static constexpr std::align_val_t kAlignment{kCacheLine};

  struct Free {
    void operator()(std::byte* memory) const { operator delete(memory, kAlignment); }
  };

  static std::byte* allocate(int64_t bytes) {
    if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
    return static_cast<std::byte*>(operator new(bytes, kAlignment));
  }

  int64_t stride_ = 0;
  std::unique_ptr<std::byte, Free> memory_;
};

/// One thread's working memory, whatever the job.
struct Scratch {
  /// A line longer than a tile, so that the arrays do not share cache sets.
  using Tile = std::array<float, kTileSize + kCacheLine / sizeof(float)>;

  Tile in;
  Tile floats;
  Tile out;
  std::array<Tile, 3> coefficients;
  Tile staged;
  ColumnScratch columns;
  std::array<double, kMaxColumns + 8> sum;
  std::array<double, kMaxColumns + 8> m2;
};

template <class T>
std::byte* as_bytes(T* values) {
  return reinterpret_cast<std::byte*>(values);
}

template <class T>
const std::byte* as_bytes(const T* values) {
  return reinterpret_cast<const std::byte*>(values);
}

inline CoefficientArrays operator+(const CoefficientArrays& arrays, int64_t offset) {
  return {arrays.centre + offset, arrays.gain + offset, arrays.bias + offset};
}

constexpr size_t index_of(Type type) { return static_cast<size_t>(type); }

}  // namespace keel::cpu
