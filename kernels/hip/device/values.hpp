// Loads and stores of every type, at any address.
#pragma once

#include "hip/device/runtime.hpp"

namespace keel::hip {

/// A pack of values of T's size. Whole words keep it in few registers.
template <class T>
struct alignas(sizeof(T) * kPack) Adjacent {
  static constexpr int kInWord = 4 / sizeof(T);

  __device__ uint32_t operator[](int lane) const {
    return static_cast<T>(words[lane / kInWord] >> lane % kInWord * sizeof(T) * 8);
  }
  /// The lane must be 0 before.
  __device__ void put(int lane, uint32_t bits) {
    words[lane / kInWord] |= uint32_t{static_cast<T>(bits)} << lane % kInWord * sizeof(T) * 8;
  }

  uint32_t words[kPack / kInWord];
};

__device__ inline bool is_aligned(const void* address, size_t size) {
  return reinterpret_cast<uintptr_t>(address) % size == 0;
}

template <class T>
__device__ uint32_t load_as(const std::byte* from) {
  if (is_aligned(from, sizeof(T))) return *reinterpret_cast<const T*>(from);
  uint32_t bits = 0;
  for (size_t at = 0; at < sizeof(T); ++at) bits |= static_cast<uint32_t>(from[at]) << 8 * at;
  return bits;
}

template <class T>
__device__ void store_as(uint32_t bits, std::byte* to) {
  if (is_aligned(to, sizeof(T))) {
    *reinterpret_cast<T*>(to) = static_cast<T>(bits);
    return;
  }
  for (size_t at = 0; at < sizeof(T); ++at) to[at] = static_cast<std::byte>(bits >> 8 * at);
}

/// Calls body(T{}) with the unsigned type of this size.
template <class Body>
__device__ __forceinline__ auto with_size(Type type, Body body) {
  const int64_t size = size_of(type);
  return size == 1 ? body(uint8_t{}) : size == 2 ? body(uint16_t{}) : body(uint32_t{});
}

__device__ inline uint32_t load_bits(const std::byte* from, Type type) {
  return with_size(type, [&](auto word) { return load_as<decltype(word)>(from); });
}

__device__ inline void store_bits(uint32_t bits, std::byte* to, Type type) {
  with_size(type, [&](auto word) { store_as<decltype(word)>(bits, to); });
}

__device__ inline uint32_t swap_bytes(uint32_t bits) { return (bits & 0xFF) << 8 | bits >> 8; }

__device__ inline int32_t to_integer(uint32_t bits, Type type) {
  if (type == Type::int8) return static_cast<int8_t>(bits);
  return type == Type::int16 ? static_cast<int16_t>(bits) : static_cast<int32_t>(bits);
}

__device__ inline float decode(uint32_t bits, Type type) {
  if (type == Type::float32) return __uint_as_float(bits);
  if (type == Type::float16) return __half2float(__ushort_as_half(static_cast<uint16_t>(bits)));
  if (type == Type::bfloat16) return __uint_as_float(bits << 16);
  return static_cast<float>(to_integer(bits, type));
}

__device__ inline uint32_t encode(float steps, const Encoding& encoding) {
  const uint32_t bits = __float_as_uint(steps);
  if (encoding.type == Type::float32) return bits;
  if (encoding.type == Type::float16) return __half_as_ushort(__float2half_rn(steps));
  const bool is_nan = steps != steps;  // NOLINT(misc-redundant-expression)
  if (encoding.type == Type::bfloat16)
    return is_nan ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  const int zero = encoding.zero_point;
  const auto lowest = static_cast<float>(encoding.range.lowest - zero);
  const auto highest = static_cast<float>(encoding.range.highest - zero);
  // The sum rounds to even, and leaves the integer in its low bits.
  constexpr float kShifter = 0x1.8p23F;
  const float shifted = fminf(fmaxf(is_nan ? 0 : steps, lowest), highest) + kShifter;
  return __float_as_uint(shifted) - __float_as_uint(kShifter) + zero;
}

/// An integer output is rounded from float64, and so only once.
__device__ inline uint32_t encode(double steps, const Encoding& encoding) {
  return encode(static_cast<float>(is_integer(encoding.type) ? round_half_even(steps) : steps),
                encoding);
}

template <auto kValue>
using Constant = std::integral_constant<decltype(kValue), kValue>;

/// Calls body(value), as a Constant if it is one of these, so that a loop in it need not ask.
template <auto... kCommon, class Value, class Body>
__device__ __forceinline__ void with_constant(Value value, Body body) {
  if (!((value == kCommon && (body(Constant<kCommon>{}), true)) || ...)) body(value);
}

/// Calls body(index). It is unrolled, so that arrays stay in registers.
template <int kCount, class Body>
__device__ __forceinline__ void repeat(Body body) {
#pragma unroll
  for (int index = 0; index < kCount; ++index) body(index);
}

/// Calls body(plane's index, plane, channel in it) for the plane that has a channel of the image.
template <class Body>
__device__ double in_plane(const ImageView& image, int64_t channel, Body body) {
  const int64_t first = image.planes[0].channels;
  const int64_t second = first + image.planes[1].channels;
  const int index = channel < first ? 0 : channel < second ? 1 : 2;
  const ImageView::Plane plane = index == 0   ? image.planes[0]
                                 : index == 1 ? image.planes[1]
                                              : image.planes[2];
  return body(index, plane, channel - (index == 0 ? 0 : index == 1 ? first : second));
}

__device__ inline float load_sample(const ImageView& image, const std::byte* from, Type type) {
  const uint32_t bits = load_bits(from, type);
  return decode(size_of(type) == 2 && image.swap_bytes ? swap_bytes(bits) : bits, type);
}

}  // namespace keel::hip
