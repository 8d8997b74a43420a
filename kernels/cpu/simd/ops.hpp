// The operations that Highway lacks, or that differ between targets. Only this file and
// packing.hpp hold intrinsics.
#pragma once

#include "cpu/simd/access.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {

KEEL_INLINE FloatVec splat(float value) { return hn::Set(Floats{}, value); }
KEEL_INLINE IntVec splat(int32_t value) { return hn::Set(Ints{}, value); }
KEEL_INLINE IntVec to_bits(FloatVec values) { return hn::BitCast(Ints{}, values); }
KEEL_INLINE FloatVec from_bits(IntVec bits) { return hn::BitCast(Floats{}, bits); }

template <class D>
KEEL_INLINE hn::TFromD<D> sum_of_lanes(D d, hn::Vec<D> values) {
  return hn::GetLane(hn::SumOfLanes(d, values));
}

/// a / b, given 1 / b, for finite a and a whole b below 2^31. It is correctly rounded.
KEEL_INLINE double divide_by_count(double a, double b, [[maybe_unused]] double inverse) {
#ifdef __FP_FAST_FMA
  const double estimate = a * inverse;
  return __builtin_fma(__builtin_fma(-estimate, b, a), inverse, estimate);
#else
  return a / b;
#endif
}

/// Within two units in the last place, for denominators from 1 to 2^125.
KEEL_INLINE FloatVec divide(FloatVec numerator, FloatVec denominator) {
#if HWY_ARCH_ARM_V7 && HWY_TARGET != HWY_EMU128
  FloatVec inverse = hn::ApproximateReciprocal(denominator);
  for (int step = 0; step < 2; ++step) {
    inverse = hn::MulAdd(hn::NegMulAdd(denominator, inverse, splat(1.0F)), inverse, inverse);
  }
  return hn::Mul(numerator, inverse);
#else
  return hn::Div(numerator, denominator);
#endif
}

/// As IEEE has it. NEON on armv7 is inexact, and the portable target of Highway 1.4 gives x / 0 =
/// 0.
KEEL_INLINE FloatVec divide_exactly(FloatVec numerator, FloatVec denominator) {
#if HWY_ARCH_ARM_V7 || HWY_TARGET == HWY_EMU128
  for (int lane = 0; lane < 4; ++lane) numerator.raw[lane] /= denominator.raw[lane];
  return numerator;
#else
  return hn::Div(numerator, denominator);
#endif
}

/// Added to a float32 below 2^22, this rounds it to even and leaves the integer in the low bits.
constexpr float kShifter = 0x1.8p23F;
constexpr int32_t kShifterBits = 0x4B400000;

/// 2^x, given a function for 2^f with f from -0.5 to 0.5. Past 2^-125 or 2^125 it may stop there.
template <class Function>
KEEL_INLINE FloatVec power_of_two(FloatVec x, Function of_fraction) {
#if HWY_TARGET == HWY_AVX3
  const FloatVec fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
  return {_mm512_scalef_ps(of_fraction(fraction).raw, hn::Sub(x, fraction).raw)};
#else
  x = hn::Min(hn::Max(x, splat(-125.0F)), splat(125.0F));
  const FloatVec shifted = hn::Add(x, splat(kShifter));
  const FloatVec mantissa = of_fraction(hn::Sub(x, hn::Sub(shifted, splat(kShifter))));
  return from_bits(hn::Add(to_bits(mantissa), hn::ShiftLeft<23>(to_bits(shifted))));
#endif
}

/// Narrows integers that are in T's range.
template <class T>
KEEL_INLINE hn::Vec<hn::Rebind<T, Ints>> narrow(IntVec values) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(T) == 1) return {_mm512_cvtepi32_epi8(values.raw)};
  if constexpr (sizeof(T) == 2) return {_mm512_cvtepi32_epi16(values.raw)};
#else
  return hn::DemoteTo(hn::Rebind<T, Ints>{}, values);
#endif
}

#if HWY_TARGET == HWY_AVX3
/// Replaces some lanes by the byte of two vectors that their low seven bits name. It needs VBMI.
KEEL_INLINE ByteVec look_up_lanes(ByteVec bytes, hn::Mask<Bytes> lanes, ByteVec low, ByteVec high) {
  asm("vpermi2b %3, %2, %0%{%1%}" : "+v"(bytes.raw) : "Yk"(lanes.raw), "v"(low.raw), "v"(high.raw));
  return bytes;
}
#endif

using HalfFloats = hn::Rebind<uint16_t, Floats>;

KEEL_INLINE FloatVec from_float16(hn::Vec<HalfFloats> halves) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_cvtph_ps(halves.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_cvtph_ps(halves.raw)};
#elif KEEL_A64
  return FloatVec(vcvt_f32_f16(vreinterpret_f16_u16(halves.raw)));
#else
  const IntVec bits = hn::PromoteTo(Ints{}, halves);
  const IntVec magnitude = hn::And(bits, splat(0x7FFF));
  const IntVec rebias = splat((127 - 15) << 23);
  const IntVec normal = hn::Add(hn::Add(hn::ShiftLeft<13>(magnitude), rebias),
                                hn::IfThenElseZero(hn::Gt(magnitude, splat(0x7BFF)), rebias));
  const FloatVec subnormal = hn::Mul(hn::ConvertTo(Floats{}, magnitude), splat(0x1p-24F));
  const IntVec result = hn::IfThenElse(hn::Lt(magnitude, splat(0x400)), to_bits(subnormal), normal);
  return from_bits(hn::Or(result, hn::ShiftLeft<16>(hn::Xor(bits, magnitude))));
#endif
}

/// Drops the low bits of non-negative integers, rounding to nearest even.
template <int kBits>
KEEL_INLINE IntVec round_off(IntVec bits) {
  const IntVec odd = hn::And(hn::ShiftRight<kBits>(bits), splat(1));
  return hn::ShiftRight<kBits>(hn::Add(hn::Add(bits, odd), splat((1 << (kBits - 1)) - 1)));
}

/// Joins the sign of float32 values to the other 15 bits of a shorter type.
KEEL_INLINE hn::Vec<HalfFloats> with_sign(FloatVec values, IntVec magnitude, int32_t nan) {
  const IntVec sign = hn::And(hn::ShiftRight<16>(to_bits(values)), splat(0x8000));
  const auto is_nan = hn::Gt(hn::And(to_bits(values), splat(0x7FFFFFFF)), splat(0x7F800000));
  return narrow<uint16_t>(hn::Or(sign, hn::IfThenElse(is_nan, splat(nan), magnitude)));
}

KEEL_INLINE hn::Vec<HalfFloats> to_float16(FloatVec values) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_cvtps_ph(values.raw, _MM_FROUND_TO_NEAREST_INT)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_cvtps_ph(values.raw, _MM_FROUND_TO_NEAREST_INT)};
#elif KEEL_A64
  return hn::Vec<HalfFloats>(vreinterpret_u16_f16(vcvt_f16_f32(values.raw)));
#else
  const IntVec magnitude = hn::Min(to_bits(hn::Abs(values)), to_bits(splat(65536.0F)));
  const IntVec normal = round_off<13>(hn::Sub(magnitude, splat((127 - 15) << 23)));
  // Beside 0.5, float32 has float16's subnormal spacing.
  const FloatVec half = splat(0.5F);
  const IntVec subnormal = hn::Sub(to_bits(hn::Add(from_bits(magnitude), half)), to_bits(half));
  const auto is_small = hn::Lt(magnitude, to_bits(splat(0x1p-14F)));
  return with_sign(values, hn::IfThenElse(is_small, subnormal, normal), 0x7E00);
#endif
}

KEEL_INLINE hn::Vec<HalfFloats> to_bfloat16(FloatVec values) {
  const IntVec magnitude = hn::Min(hn::And(to_bits(values), splat(0x7FFFFFFF)), splat(0x7F800000));
  return with_sign(values, round_off<16>(magnitude), 0x7FC0);
}

/// Loads each block of 16 bytes `step` after the last.
template <class D>
KEEL_INLINE hn::Vec<D> load_apart(D d, const std::byte* from, int64_t step) {
  constexpr int64_t kBlocks = hn::MaxLanes(D{}) * sizeof(hn::TFromD<D>) / 16;
  if constexpr (kBlocks == 1) {
    return load(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_apart(half, from + kBlocks / 2 * step, step),
                       load_apart(half, from, step));
  }
}

/// Loads each block of 16 bytes from its own offset. The offsets stand `step` apart.
template <class D>
KEEL_INLINE hn::Vec<D> load_blocks(D d, const std::byte* base, const int32_t* offsets,
                                   [[maybe_unused]] int step) {
#if HWY_TARGET == HWY_AVX2
  const hn::Half<D> half;
  return hn::Combine(d, load(half, base + offsets[step]), load(half, base + offsets[0]));
#else
  return load(d, base + offsets[0]);
#endif
}

// The vectors of pick_pairs, and the windows that it picks from.
#if HWY_TARGET == HWY_RVV
using PairFloats = hn::CappedTag<float, 8, 1>;
#else
using PairFloats = Floats;
#endif
#if HWY_TARGET == HWY_RVV || HWY_TARGET == HWY_EMU128
constexpr PairWindows kPairWindows{
    .bytes = PairRows::kPositionFlag / 2, .bytes_read = 1, .outputs = 16};
#elif HWY_TARGET == HWY_AVX3
constexpr PairWindows kPairWindows{.bytes = 128, .bytes_read = 128, .outputs = 16};
#else
constexpr PairWindows kPairWindows{.bytes = 16, .bytes_read = 16, .outputs = 4};
#endif
using PairVec = hn::Vec<PairFloats>;
using Pairs = hn::Repartition<int16_t, PairFloats>;

/// Whether pick_pairs is faster for pixels that are whole words.
constexpr bool kPicksWords = HWY_TARGET == HWY_AVX3;

/// Widens a byte of the pixels at the positions of a PairRows.
template <int kWindows, bool kWords>
KEEL_INLINE hn::Vec<Pairs> pick_pairs(const std::byte* row, const int32_t* starts,
                                      hn::Vec<Pairs> pixels, int16_t byte) {
  const Pairs pairs;
  auto positions = hn::Add(pixels, hn::Set(pairs, byte));
#if HWY_TARGET == HWY_RVV
  // An indexed load reaches any byte, so one window serves all outputs.
  const auto* base = reinterpret_cast<const uint8_t*>(row + *starts - PairRows::kPositionFlag);
  const auto offsets = hn::BitCast(hn::RebindToUnsigned<Pairs>{}, positions);
  return hn::PromoteTo(pairs, __riscv_vluxei16(base, offsets, hn::Lanes(pairs)));
#elif HWY_TARGET == HWY_EMU128
  const auto* bytes = reinterpret_cast<const uint8_t*>(row + *starts);
  for (size_t lane = 0; lane < hn::MaxLanes(pairs); ++lane) {
    positions.raw[lane] = bytes[positions.raw[lane] & (PairRows::kPositionFlag - 1)];
  }
  return positions;
#elif HWY_TARGET == HWY_AVX3
  // The word that holds each byte, and then the byte. The bytes of one word share the first step.
  __m512i words = hn::ShiftRight<1>(kWords ? pixels : positions).raw;
  if constexpr (kWords) positions = hn::Set(pairs, byte);
  HWY_UNROLL(4)
  for (int window = 0; window < kWindows; ++window) {
    const auto share =
        static_cast<__mmask32>(~0U >> (32 - 32 / kWindows) << window * 32 / kWindows);
    words = _mm512_mask2_permutex2var_epi16(load(pairs, row + starts[window]).raw, words, share,
                                            load(pairs, row + starts[window] + 64).raw);
  }
  const __m512i own_word = _mm512_set4_epi32(0x800E800C, 0x800A8008, 0x80068004, 0x80028000);
  return {_mm512_shuffle_epi8(
      words, hn::OrAnd(hn::Vec<Pairs>{own_word}, positions, hn::Set(pairs, 1)).raw)};
#else
  const hn::RebindToUnsigned<PairFloats> words;
  const auto from = [&](int window) KEEL_LAMBDA {
    const auto blocks = load_blocks(pairs, row, starts + window, kWindows);
    return hn::BitCast(words, hn::TableLookupBytesOr0(blocks, positions));
  };
  const auto halves = [&](auto low, auto high) KEEL_LAMBDA {
    const hn::Repartition<uint64_t, Pairs> longs;
    return hn::BitCast(pairs, hn::OddEven(hn::BitCast(longs, high), hn::BitCast(longs, low)));
  };
  if constexpr (kWindows == 1) return hn::BitCast(pairs, from(0));
  if constexpr (kWindows == 2) return halves(from(0), from(1));
  return halves(hn::OddEven(from(1), from(0)), hn::OddEven(from(3), from(2)));
#endif
}

/// a[2i] * b[2i] + a[2i + 1] * b[2i + 1]
template <class D, class V>
KEEL_INLINE hn::Vec<D> dot_pairs(D d, V a, V b) {
#if HWY_TARGET == HWY_RVV
  const auto products = __riscv_vwmul(a, b, 2 * hn::Lanes(d));
  const auto both = hn::BitCast(hn::Rebind<int64_t, D>{}, products);
  return hn::Add(__riscv_vnsra(both, 0, hn::Lanes(d)), __riscv_vnsra(both, 32, hn::Lanes(d)));
#else
  hn::Vec<D> second = hn::Zero(d);
  const hn::Vec<D> first = hn::ReorderWidenMulAccumulate(d, a, b, hn::Zero(d), second);
  return hn::RearrangeToOddPlusEven(first, second);
#endif
}

/// Stores the low bytes of three vectors as pixels.
template <class D, class Count>
KEEL_INLINE void store_pixels(D /*d*/, hn::Vec<D> a, hn::Vec<D> b, hn::Vec<D> c, std::byte* to,
                              Count count) {
#if HWY_TARGET == HWY_AVX3
  const __m512i two = _mm512_mask_blend_epi8(0x2222222222222222, a.raw, hn::ShiftLeft<8>(b).raw);
  const __m512i three = _mm512_mask_blend_epi8(0x4444444444444444, two, hn::ShiftLeft<16>(c).raw);
  const __m512i blocks =
      _mm512_shuffle_epi8(three, _mm512_set4_epi32(0, 0x0E0D0C0A, 0x09080605, 0x04020100));
  const __m512i pixels = _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0), blocks);
  int64_t size = lanes(D{});
  if constexpr (!std::is_same_v<Count, Whole>) size = count;
  store(ByteVec{pixels}, Bytes{}, to, 3 * size);
#else
  const hn::Rebind<uint8_t, D> bytes;
  uint8_t part[3 * hn::MaxLanes(bytes)];
  constexpr bool kWhole = std::is_same_v<Count, Whole>;
  hn::StoreInterleaved3(hn::TruncateTo(bytes, a), hn::TruncateTo(bytes, b),
                        hn::TruncateTo(bytes, c), bytes,
                        kWhole ? reinterpret_cast<uint8_t*>(to) : part);
  if constexpr (!kWhole) std::memcpy(to, part, 3 * count);
#endif
}

/// Adds the squares of two vectors of bytes to four sums, in an order of the target's choosing.
KEEL_INLINE void add_squares(HalfVec upper, HalfVec lower, IntVec& a, IntVec& b, IntVec& c,
                             IntVec& d) {
  const auto evens = [](HalfVec pairs)
                         KEEL_LAMBDA { return hn::And(pairs, hn::Set(Halves{}, 0xFF)); };
#if KEEL_X86
  // Each byte meets the one below it, so that one multiply-add squares both.
  const auto add = [](HalfVec values, IntVec& sum) KEEL_LAMBDA {
    const auto shorts = hn::BitCast(hn::RebindToSigned<Halves>{}, values);
    sum = hn::Add(sum, dot_pairs(Ints{}, shorts, shorts));
  };
  const HalfVec left = hn::InterleaveLower(Halves{}, upper, lower);
  const HalfVec right = hn::InterleaveUpper(Halves{}, upper, lower);
  add(evens(left), a);
  add(hn::ShiftRight<8>(left), b);
  add(evens(right), c);
  add(hn::ShiftRight<8>(right), d);
#else
  // `both` wraps round, but less 65536 times `high` it is the sum of the low halves.
  const auto add = [](HalfVec values, IntVec& both, IntVec& high) KEEL_LAMBDA {
    const WordVec squares = hn::BitCast(Words{}, hn::Mul(values, values));
    both = hn::BitCast(Ints{}, hn::Add(hn::BitCast(Words{}, both), squares));
    high = hn::Add(high, hn::BitCast(Ints{}, hn::ShiftRight<16>(squares)));
  };
  add(evens(upper), a, c);
  add(evens(lower), a, c);
  add(hn::ShiftRight<8>(upper), b, d);
  add(hn::ShiftRight<8>(lower), b, d);
#endif
}

/// Turns the sums of add_squares into those of the first to the fourth byte of each word.
KEEL_INLINE void settle_squares(IntVec& a, IntVec& b, IntVec& c, IntVec& d) {
  const auto settle = [](IntVec& low, IntVec& high) KEEL_LAMBDA {
#if KEEL_X86
    const IntVec left = hn::InterleaveLower(Ints{}, low, high);
    const IntVec right = hn::InterleaveUpper(Ints{}, low, high);
    low = hn::InterleaveLower(Ints{}, left, right);
    high = hn::InterleaveUpper(Ints{}, left, right);
#else
    low = hn::BitCast(
        Ints{}, hn::Sub(hn::BitCast(Words{}, low), hn::ShiftLeft<16>(hn::BitCast(Words{}, high))));
#endif
  };
  settle(a, c);
  settle(b, d);
}

/// Reads as many pixels of kStep bytes as a vector has bytes, and calls body(channel, pixel,
/// values) for each vector of their first three bytes, one channel after another.
template <int kStep, class Body>
KEEL_INLINE void load_pixels(const std::byte* from, Body body) {
#if KEEL_X86
  constexpr int64_t kLanes = HWY_MAX_BYTES / 4;
  WordVec pixels[4];
  for (int part = 0; part < 4; ++part, from += kStep * kLanes) {
    if constexpr (kStep == 4) {
      pixels[part] = load(Words{}, from);
      continue;
    }
    // Twelve bytes to the start of each block.
#if HWY_TARGET == HWY_AVX3
    const __m512i spread = _mm512_setr_epi32(0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0);
    pixels[part] = {_mm512_permutexvar_epi32(spread, _mm512_maskz_loadu_epi32(0xFFF, from))};
#elif HWY_TARGET == HWY_AVX2
    constexpr int32_t kStarts[] = {0, 8};
    pixels[part] = load_blocks(Words{}, from, kStarts, 1);
#else
    pixels[part] =
        part < 3 ? load(Words{}, from) : hn::ShiftRightLanes<1>(Words{}, load(Words{}, from - 4));
#endif
  }
  HWY_UNROLL(3)
  for (uint32_t channel = 0; channel < 3; ++channel) {
    // AVX2's second block was loaded four bytes early, to end where the pixels do.
    constexpr uint32_t kEarly = HWY_TARGET == HWY_AVX2 && kStep == 3 ? 4 : 0;
    uint32_t picks[kLanes];
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      picks[lane] = 0x80808000 + lane % 4 * kStep + channel + lane / 4 * kEarly;
    }
    for (int part = 0; part < 4; ++part) {
      const auto picked = hn::TableLookupBytesOr0(pixels[part], load(Words{}, picks));
      body(channel, part * kLanes, hn::ConvertTo(Floats{}, hn::BitCast(Ints{}, picked)));
    }
  }
#else
  hn::Vec<Bytes> first, second, third, fourth;
  const auto* bytes = reinterpret_cast<const uint8_t*>(from);
  if constexpr (kStep == 3) hn::LoadInterleaved3(Bytes{}, bytes, first, second, third);
  if constexpr (kStep == 4) hn::LoadInterleaved4(Bytes{}, bytes, first, second, third, fourth);
  const auto widen = [&](int channel, hn::Vec<Bytes> values) KEEL_LAMBDA {
    const auto quarters = [&](int64_t pixel, hn::Vec<Halves> halves) KEEL_LAMBDA {
      const hn::Half<Halves> half;
      body(channel, pixel,
           hn::ConvertTo(Floats{}, hn::PromoteTo(Ints{}, hn::LowerHalf(half, halves))));
      body(channel, pixel + lanes(Floats{}),
           hn::ConvertTo(Floats{}, hn::PromoteTo(Ints{}, hn::UpperHalf(half, halves))));
    };
    const hn::Half<Bytes> half;
    quarters(0, hn::PromoteTo(Halves{}, hn::LowerHalf(half, values)));
    quarters(lanes(Halves{}), hn::PromoteTo(Halves{}, hn::UpperHalf(half, values)));
  };
  widen(0, first);
  widen(1, second);
  widen(2, third);
#endif
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
