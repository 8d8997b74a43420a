// A thread's share of Strips, one batch of packs at a time.
#pragma once

#include "hip/device/values.hpp"

namespace keel::hip {

template <class T>
using Batch = T[kBatch][kPack];

/// Calls body(pack, lane).
template <class Body>
__device__ __forceinline__ void for_batch(Body body) {
  repeat<kBatch * kPack>([&](int index) { body(index / kPack, index % kPack); });
}

__device__ __forceinline__ void decode(const Batch<uint32_t>& bits, Type type,
                                       Batch<float>& values) {
  with_constant<Type::uint8, Type::float16, Type::float32>(type, [&](auto own) {
    for_batch([&](int pack, int lane) { values[pack][lane] = decode(bits[pack][lane], own); });
  });
}

__device__ __forceinline__ void encode(const Batch<float>& steps, Encoding encoding,
                                       Batch<uint32_t>& bits) {
  // Integers differ only in their range.
  const Type kind = is_integer(encoding.type) ? Type::int8 : encoding.type;
  with_constant<Type::float32, Type::float16, Type::int8>(kind, [&](auto own) {
    encoding.type = own;
    for_batch([&](int pack, int lane) { bits[pack][lane] = encode(steps[pack][lane], encoding); });
  });
}

/// Which values a thread has left.
class Strip {
 public:
  __device__ explicit Strip(const Strips& all) : strips(all) {
    const auto thread = static_cast<uint32_t>(thread_number());
    const uint32_t number = strips.packs.divide(thread);
    const uint32_t value = (thread - number * strips.packs.value) * kPack;
    const auto start = strips.starts.at(number);
    const uint32_t row = strips.row.divide(value);
    for (size_t array = 0; array < Strips::kArrays; ++array)
      origin[array] = start[array] + value * strips.step[array] + row * strips.gap[array];
    column_ = value - row * strips.row.value;

    const uint32_t in_line = strips.length - static_cast<uint32_t>(start[Strips::kInLine]);
    const uint32_t end = in_line < strips.span ? in_line : strips.span;
    left_ = number < strips.starts.count && value < end ? end - value : 0;
  }

  [[nodiscard]] __device__ bool is_done() const { return left_ == 0; }

  __device__ void advance() {
    const uint64_t values = uint64_t{kBatch} * strips.pitch;
    left_ = left_ > values ? static_cast<uint32_t>(left_ - values) : 0;
  }

  [[nodiscard]] __device__ bool has(int pack, int lane) const {
    return pack * strips.pitch + lane < left_;
  }
  [[nodiscard]] __device__ bool has_whole_packs() const { return left_ % kPack == 0; }

  /// The ends of rows between a pack's start and a lane.
  [[nodiscard]] __device__ uint32_t rows_to(int lane) const {
    return lane == 0 ? 0 : strips.row.divide(column_ + lane);
  }

  const Strips& strips;
  int64_t origin[Strips::kArrays];

 private:
  uint32_t column_;
  /// The values of the line from the first pack to the strip's end.
  uint32_t left_;
};

/// A strip's place in one array. Each use of it takes a batch, and moves on.
template <size_t kArray, class Element>
class Cursor {
 public:
  __device__ Cursor(const Strip& strip, Element* base, Type type = Type::uint8)
      : strip_(strip), at_(base + strip.origin[kArray]), type_(type) {
    const Strips& strips = strip.strips;
    const int64_t size = size_of(type);
    const int64_t starts = reinterpret_cast<intptr_t>(at_) | strips.jump[kArray];
    const bool adjacent =
        strips.step[kArray] == size && (strips.gap[kArray] == 0 || strip.rows_to(kPack - 1) == 0);
    way_ = adjacent && strip.has_whole_packs() && (starts & (kPack * size - 1)) == 0 ? Way::packs
           : ((starts | strips.step[kArray] | strips.gap[kArray]) & (size - 1)) == 0 ? Way::values
                                                                                     : Way::bytes;
  }

  [[nodiscard]] __device__ Element* address(int pack, int lane) const {
    const Strips& strips = strip_.strips;
    return at_ + (lane * strips.step[kArray] + strip_.rows_to(lane) * strips.gap[kArray]) +
           pack * strips.jump[kArray];
  }

  /// Calls body(pack, lane, address) for the values of the batch.
  template <class Body>
  __device__ __forceinline__ void for_values(Body body) {
    repeat<kPack>([&](int lane) {
      for_packs(address(0, lane), lane, [&](int pack, Element* at) { body(pack, lane, at); });
    });
  }

  /// All loads are under way before the first is used. What lies past the strip is 0.
  __device__ __forceinline__ void load(Batch<uint32_t>& bits) {
    if (way_ == Way::bytes) {
      Batch<uint32_t> spilled = {};
      for_values_in_turn(
          [&](int pack, int lane) { spilled[pack][lane] = load_bits(address(pack, lane), type_); });
      for_batch([&](int pack, int lane) { bits[pack][lane] = spilled[pack][lane]; });
      return advance();
    }
    with_size(type_, [&]<class T>(T) {
      if (way_ == Way::packs) {
        Adjacent<T> packs[kBatch] = {};
        for_packs(at_, 0, [&](int pack, Element* at) {
          packs[pack] = *reinterpret_cast<const Adjacent<T>*>(at);
        });
        return for_batch([&](int pack, int lane) { bits[pack][lane] = packs[pack][lane]; });
      }
      for_batch([&](int pack, int lane) { bits[pack][lane] = 0; });
      for_values([&](int pack, int lane, Element* at) {
        bits[pack][lane] = *reinterpret_cast<const T*>(at);
      });
    });
    advance();
  }

  __device__ __forceinline__ void store(const Batch<uint32_t>& bits) {
    if (way_ == Way::bytes) {
      Batch<uint32_t> spilled;
      for_batch([&](int pack, int lane) { spilled[pack][lane] = bits[pack][lane]; });
      for_values_in_turn(
          [&](int pack, int lane) { store_bits(spilled[pack][lane], address(pack, lane), type_); });
      return advance();
    }
    with_size(type_, [&]<class T>(T) {
      if (way_ == Way::packs) {
        Adjacent<T> packs[kBatch] = {};
        for_batch([&](int pack, int lane) { packs[pack].put(lane, bits[pack][lane]); });
        return for_packs(at_, 0, [&](int pack, Element* at) {
          *reinterpret_cast<Adjacent<T>*>(at) = packs[pack];
        });
      }
      for_values([&](int pack, int lane, Element* at) {
        *reinterpret_cast<T*>(at) = static_cast<T>(bits[pack][lane]);
      });
    });
    advance();
  }

  __device__ void advance() { at_ += kBatch * strip_.strips.jump[kArray]; }

 private:
  /// The most that alignment allows in one access.
  enum class Way { packs, values, bytes };

  template <class Body>
  __device__ __forceinline__ void for_packs(Element* at, int lane, Body body) const {
    repeat<kBatch>([&](int pack) {
      if (strip_.has(pack, lane)) body(pack, at);
      at += strip_.strips.jump[kArray];
    });
  }

  /// A loop that stays one, for what is rare.
  template <class Body>
  __device__ void for_values_in_turn(Body body) const {
#pragma unroll 1
    for (int index = 0; index < kBatch * kPack; ++index) {
      if (strip_.has(index / kPack, index % kPack)) body(index / kPack, index % kPack);
    }
  }

  const Strip& strip_;
  Element* at_;
  Type type_;
  Way way_;
};

}  // namespace keel::hip
