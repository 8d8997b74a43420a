// One loader and one storer for each type; everything between them is float32.
#pragma once

#include <tuple>
#include <utility>

#include "cpu/simd/packing.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {

template <Type kType>
using Stored =
    std::tuple_element_t<static_cast<size_t>(kType),
                         std::tuple<uint8_t, int8_t, uint16_t, int16_t, uint16_t, uint16_t, float>>;

template <Type kType>
constexpr int64_t kBytes = sizeof(Stored<kType>);

template <Type kType>
constexpr bool kIsInteger = is_integer(kType);

/// Calls body.operator()<type>(index of the type) for each type.
template <class Body>
KEEL_INLINE void for_types(Body body) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    (body.template operator()<static_cast<Type>(kIndex)>(kIndex), ...);
  }(std::make_index_sequence<kTypes>{});
}

template <Type kType, class Count = Whole>
KEEL_INLINE FloatVec load_as_float(const std::byte* row, int64_t index, Count count = {}) {
  const auto stored = load(hn::Rebind<Stored<kType>, Floats>{}, row + index * kBytes<kType>, count);
  if constexpr (kType == Type::float32) {
    return stored;
  } else if constexpr (kType == Type::float16) {
    return from_float16(stored);
  } else if constexpr (kType == Type::bfloat16) {
    return from_bits(hn::ShiftLeft<16>(hn::PromoteTo(Ints{}, stored)));
  } else {
    return hn::ConvertTo(Floats{}, hn::PromoteTo(Ints{}, stored));
  }
}

/// The constants of storing integers, worked out once.
struct Saturation {
  HWY_INLINE explicit Saturation(const Finish& finish)
      : lowest(static_cast<float>(finish.lowest - finish.zero_point)),
        highest(static_cast<float>(finish.highest - finish.zero_point)),
        zero_point(finish.zero_point) {}

  float lowest;
  float highest;
  int32_t zero_point;
};

/// Values that were made from integers are never NaN, which saves a test.
template <Type kMadeFrom>
KEEL_INLINE FloatVec without_nan(FloatVec values) {
  return kIsInteger<kMadeFrom> ? values : hn::IfThenElseZero(hn::Eq(values, values), values);
}

template <Type kType, Type kMadeFrom, class Count>
KEEL_INLINE void store_from_float(FloatVec values, std::byte* row, int64_t index, Count count,
                                  const Saturation& saturation) {
  const hn::Rebind<Stored<kType>, Floats> stored;
  std::byte* to = row + index * kBytes<kType>;
  if constexpr (kType == Type::float32) {
    store(values, stored, to, count);
  } else if constexpr (kType == Type::float16) {
    store(to_float16(values), stored, to, count);
  } else if constexpr (kType == Type::bfloat16) {
    store(to_bfloat16(values), stored, to, count);
  } else {
    const FloatVec numbers = without_nan<kMadeFrom>(values);
    const FloatVec clamped =
        hn::Min(hn::Max(numbers, splat(saturation.lowest)), splat(saturation.highest));
    const IntVec rounded = hn::Add(to_bits(hn::Add(clamped, splat(kShifter))),
                                   splat(saturation.zero_point - kShifterBits));
    store(narrow<Stored<kType>>(rounded), stored, to, count);
  }
}

/// Stores four vectors in a row, with no NaN for integers. Where it can, it saturates those as it
/// packs them, in half the steps.
template <Type kType>
KEEL_INLINE void store_four(FloatVec a, FloatVec b, FloatVec c, FloatVec d, std::byte* to,
                            const Saturation& saturation) {
#if KEEL_PACKS
  const auto round = [&](FloatVec values) KEEL_LAMBDA {
    if constexpr (KEEL_A64 && kBytes<kType> == 1) return round_unchecked(values);
    return round_unchecked(hn::Min(values, splat(saturation.highest)));
  };
  if constexpr (kBytes<kType> == 1) {
    return store(join_blocks(pack_blocks<kType == Type::int8>(round(a), round(b), round(c),
                                                              round(d), saturation.zero_point)),
                 Bytes{}, to);
  } else if constexpr (kType == Type::uint16) {
    // Its zero point is not negative, so the sum cannot wrap round.
    const auto shift = [&](FloatVec values) KEEL_LAMBDA {
      return hn::Add(round(values), splat(saturation.zero_point));
    };
    store(pack_halves(shift(a), shift(b)), Halves{}, to);
    return store(pack_halves(shift(c), shift(d)), Halves{}, to + lanes(Bytes{}));
  }
#endif
  const int64_t step = lanes(Floats{});
  store_from_float<kType, kType>(a, to, 0, Whole{}, saturation);
  store_from_float<kType, kType>(b, to, step, Whole{}, saturation);
  store_from_float<kType, kType>(c, to, 2 * step, Whole{}, saturation);
  store_from_float<kType, kType>(d, to, 3 * step, Whole{}, saturation);
}

/// Calls body.operator()<type>() for a type that is known only when running.
template <class Body>
KEEL_INLINE void with_type(Type type, Body body) {
  // clang-format off
  switch (type) {
    case Type::uint8: return body.template operator()<Type::uint8>();
    case Type::int8: return body.template operator()<Type::int8>();
    case Type::uint16: return body.template operator()<Type::uint16>();
    case Type::int16: return body.template operator()<Type::int16>();
    case Type::float16: return body.template operator()<Type::float16>();
    case Type::bfloat16: return body.template operator()<Type::bfloat16>();
    default: return body.template operator()<Type::float32>();
  }
  // clang-format on
}

KEEL_INLINE void load_four(Type type, const std::byte* from, FloatVec& a, FloatVec& b, FloatVec& c,
                           FloatVec& d) {
  with_type(type, [&]<Type kType>() KEEL_LAMBDA {
    const int64_t step = lanes(Floats{});
    a = load_as_float<kType>(from, 0);
    b = load_as_float<kType>(from, step);
    c = load_as_float<kType>(from, 2 * step);
    d = load_as_float<kType>(from, 3 * step);
  });
}

/// size_of, which must not be emitted with this target's instructions.
KEEL_INLINE int64_t bytes_of(Type type) {
  return type >= Type::float32 ? 4 : type <= Type::int8 ? 1 : 2;
}

/// Unless `may_be_nan`, no value is NaN.
KEEL_INLINE void store_four(Type type, bool may_be_nan, FloatVec a, FloatVec b, FloatVec c,
                            FloatVec d, std::byte* to, const Saturation& saturation) {
  with_type(type, [&]<Type kType>() KEEL_LAMBDA {
    // A branch keeps the test out of the chain that the store waits for.
    if (kIsInteger<kType> && may_be_nan &&
        HWY_UNLIKELY(!hn::AllFalse(Floats{}, hn::IsNaN(hn::MulAdd(a, b, hn::Add(c, d)))))) {
      a = without_nan<Type::float32>(a);
      b = without_nan<Type::float32>(b);
      c = without_nan<Type::float32>(c);
      d = without_nan<Type::float32>(d);
    }
    store_four<kType>(a, b, c, d, to, saturation);
  });
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
