// Loads and stores of every type, at any address.
#pragma once

#include "hip/device/runtime.hpp"

namespace keel::hip {

/// The stored bits of neighbouring values.
struct Pack {
  uint32_t bits[kPack];
};

template <class T>
struct alignas(sizeof(T) * kPack) Adjacent {
  T values[kPack];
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
__device__ auto with_size(Type type, Body body) {
  const int64_t size = size_of(type);
  return size == 1 ? body(uint8_t{}) : size == 2 ? body(uint16_t{}) : body(uint32_t{});
}

__device__ inline uint32_t load_bits(const std::byte* from, Type type) {
  return with_size(type, [&](auto word) { return load_as<decltype(word)>(from); });
}

__device__ inline void store_bits(uint32_t bits, std::byte* to, Type type) {
  with_size(type, [&](auto word) { store_as<decltype(word)>(bits, to); });
}

__device__ inline Pack load_pack(const std::byte* from, int64_t step, int count, Type type) {
  return with_size(type, [&](auto word) {
    using T = decltype(word);
    Pack pack{};
    if (count == kPack && step == sizeof(T) && is_aligned(from, sizeof(Adjacent<T>))) {
      const Adjacent<T> all = *reinterpret_cast<const Adjacent<T>*>(from);
      for (int at = 0; at < kPack; ++at) pack.bits[at] = all.values[at];
      return pack;
    }
    for (int at = 0; at < kPack; ++at) {
      if (at < count) pack.bits[at] = load_as<T>(from + at * step);
    }
    return pack;
  });
}

__device__ inline void store_pack(const Pack& pack, std::byte* to, int64_t step, int count,
                                  Type type) {
  with_size(type, [&](auto word) {
    using T = decltype(word);
    if (count == kPack && step == sizeof(T) && is_aligned(to, sizeof(Adjacent<T>))) {
      Adjacent<T> all;
      for (int at = 0; at < kPack; ++at) all.values[at] = static_cast<T>(pack.bits[at]);
      *reinterpret_cast<Adjacent<T>*>(to) = all;
      return;
    }
    for (int at = 0; at < kPack; ++at) {
      if (at < count) store_as<T>(pack.bits[at], to + at * step);
    }
  });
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
  const auto rounded =
      is_nan ? 0 : static_cast<int32_t>(rintf(fminf(fmaxf(steps, -0x1p20F), 0x1p20F)));
  return static_cast<uint32_t>(saturate(rounded + encoding.zero_point, encoding.range));
}

/// An integer output is rounded from float64, and so only once.
__device__ inline uint32_t encode(double steps, const Encoding& encoding) {
  return encode(static_cast<float>(is_integer(encoding.type) ? round_half_even(steps) : steps),
                encoding);
}

/// Calls body(std::integral_constant) with the type, so that a loop need not ask for each value.
template <class Body>
__device__ void with_type(Type type, Body body) {
  // clang-format off
  switch (type) {
    case Type::uint8: return body(std::integral_constant<Type, Type::uint8>{});
    case Type::float16: return body(std::integral_constant<Type, Type::float16>{});
    case Type::float32: return body(std::integral_constant<Type, Type::float32>{});
    default: return body(type);
  }
  // clang-format on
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

__device__ inline float load_sample(const ImageView& image, const std::byte* from) {
  const uint32_t bits = load_bits(from, image.type);
  return decode(image.swap_bytes ? swap_bytes(bits) : bits, image.type);
}

}  // namespace keel::hip
