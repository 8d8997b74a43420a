// Loads, stores and loops that touch nothing outside a view.
#pragma once

#include <hwy/cache_control.h>

#include <cstring>

#include "cpu/simd/target.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {

/// Stands for a count of lanes that is the whole vector.
struct Whole {};

/// Loads from any address.
template <class D>
KEEL_INLINE hn::Vec<D> load(D d, const void* from, Whole /*count*/ = {}) {
  const hn::Repartition<uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, static_cast<const uint8_t*>(from)));
}

template <class D>
KEEL_INLINE void store(hn::Vec<D> values, D /*d*/, void* to, Whole /*count*/ = {}) {
  const hn::Repartition<uint8_t, D> bytes;
  hn::StoreU(hn::BitCast(bytes, values), bytes, static_cast<uint8_t*>(to));
}

// Without masks, part of a vector is put together from halves. A copy through memory would stall.
#if HWY_TARGET != HWY_AVX3 && HWY_TARGET != HWY_RVV && HWY_TARGET != HWY_EMU128
template <class T>
KEEL_INLINE uint64_t load_piece(const uint8_t* from) {
  T piece;
  std::memcpy(&piece, from, sizeof(T));
  return piece;
}

/// Up to eight bytes, as two pieces that may overlap.
KEEL_INLINE uint64_t load_short(const uint8_t* from, size_t size) {
  if (size >= 4)
    return load_piece<uint32_t>(from) | load_piece<uint32_t>(from + size - 4) << 8 * (size - 4);
  if (size >= 2)
    return load_piece<uint16_t>(from) | load_piece<uint8_t>(from + size - 1) << 8 * (size - 1);
  return size == 1 ? *from : 0;
}

KEEL_INLINE void store_short(uint64_t bytes, uint8_t* to, size_t size) {
  const auto store_ends = [&](size_t piece) KEEL_LAMBDA {
    const uint64_t last = bytes >> 8 * (size - piece);
    std::memcpy(to, &bytes, piece);
    std::memcpy(to + size - piece, &last, piece);
  };
  if (size >= 4) return store_ends(4);
  if (size >= 2) return store_ends(2);
  if (size == 1) *to = static_cast<uint8_t>(bytes);
}

template <class D>
KEEL_INLINE hn::Vec<D> load_part(D d, const uint8_t* from, size_t size) {
  constexpr size_t kHalf = hn::MaxLanes(D{}) / 2;
  if constexpr (kHalf <= 4) {
    using Word = hwy::UnsignedFromSize<2 * kHalf>;
    return hn::BitCast(
        d, hn::Set(hn::Repartition<Word, D>{}, static_cast<Word>(load_short(from, size))));
  } else {
    const hn::Half<D> half;
    const bool is_long = size >= kHalf;
    const auto rest = load_part(half, from + (is_long ? kHalf : 0), size - (is_long ? kHalf : 0));
    return is_long ? hn::Combine(d, rest, load(half, from)) : hn::ZeroExtendVector(d, rest);
  }
}

template <class D>
KEEL_INLINE void store_part(hn::Vec<D> bytes, D /*d*/, uint8_t* to, size_t size) {
  constexpr size_t kHalf = hn::MaxLanes(D{}) / 2;
  if constexpr (kHalf <= 4) {
    const hn::Repartition<hwy::UnsignedFromSize<2 * kHalf>, D> word;
    store_short(hn::GetLane(hn::BitCast(word, bytes)), to, size);
  } else {
    const hn::Half<D> half;
    auto rest = hn::LowerHalf(half, bytes);
    if (size >= kHalf) {
      store(rest, half, to);
      rest = hn::UpperHalf(half, bytes);
      to += kHalf;
      size -= kHalf;
    }
    store_part(rest, half, to, size);
  }
}
#endif

/// Loads `count` lanes and touches nothing after them. The other lanes are 0.
template <class D>
KEEL_INLINE hn::Vec<D> load(D d, const void* from, int64_t count) {
  const size_t size = count * sizeof(hn::TFromD<D>);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_RVV
  const hn::Repartition<uint8_t, D> bytes;
  return hn::BitCast(
      d, hn::MaskedLoad(hn::FirstN(bytes, size), bytes, static_cast<const uint8_t*>(from)));
#elif HWY_TARGET == HWY_EMU128
  uint8_t padded[HWY_MAX_BYTES] = {};
  std::memcpy(padded, from, size);
  return load(d, padded);
#else
  return hn::BitCast(
      d, load_part(hn::Repartition<uint8_t, D>{}, static_cast<const uint8_t*>(from), size));
#endif
}

template <class D>
KEEL_INLINE void store(hn::Vec<D> values, D d, void* to, int64_t count) {
  const size_t size = count * sizeof(hn::TFromD<D>);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_RVV
  const hn::Repartition<uint8_t, decltype(d)> bytes;
  hn::BlendedStore(hn::BitCast(bytes, values), hn::FirstN(bytes, size), bytes,
                   static_cast<uint8_t*>(to));
#elif HWY_TARGET == HWY_EMU128
  uint8_t padded[HWY_MAX_BYTES];
  store(values, d, padded);
  std::memcpy(to, padded, size);
#else
  const hn::Repartition<uint8_t, decltype(d)> bytes;
  store_part(hn::BitCast(bytes, values), bytes, static_cast<uint8_t*>(to), size);
#endif
}

/// Calls body(index, Whole) for each whole vector, and body(index, count) for what is left.
template <class D, class Body>
KEEL_INLINE void for_vectors(D d, int64_t size, Body body) {
  const int64_t step = lanes(d);
  int64_t index = 0;
  for (; index + step <= size; index += step) body(index, Whole{});
  if (index < size) body(index, size - index);
}

/// Covers `size` with whole vectors, the last of which may overlap. Returns how much that was.
template <class D, class Body>
KEEL_INLINE int64_t for_overlapping(D d, int64_t size, Body body) {
  const int64_t step = lanes(d);
  if (size < step) return 0;
  for (int64_t index = 0; index < size; index += step) body(HWY_MIN(index, size - step));
  return size;
}

/// Only a hint, so it may lie past a view. It is left out where its gain has not been timed.
KEEL_INLINE void prefetch(const std::byte* at) {
  if constexpr (KEEL_X86) hwy::Prefetch(at);
}

/// For loops with so much work to a line that the processor does not read far enough ahead.
KEEL_INLINE void prefetch_ahead(const std::byte* at, int64_t bytes) {
  constexpr int64_t kAhead = 4096;
  for (int64_t line = 0; line < bytes; line += 64) prefetch(at + kAhead + line);
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
