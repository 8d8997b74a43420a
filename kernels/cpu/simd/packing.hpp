// A vector of bytes as four parts of integers, and back. On x86 that works within blocks of 16
// bytes: each part has four lanes of each block.
#pragma once

#include "cpu/simd/ops.hpp"

#define KEEL_PACKS (KEEL_X86 || KEEL_A64)

#if KEEL_PACKS
HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {

#if HWY_TARGET == HWY_AVX3
#define KEEL_MM(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define KEEL_MM(name) _mm256_##name
#else
#define KEEL_MM(name) _mm_##name
#endif

/// Rounds to even. On x86, what is past int32's range, either way, becomes its lowest value.
KEEL_INLINE IntVec round_unchecked(FloatVec values) {
#if KEEL_X86
  return {KEEL_MM(cvtps_epi32)(values.raw)};
#else
  return IntVec(vcvtnq_s32_f32(values.raw));
#endif
}

/// Adds an offset to four parts and saturates them to bytes.
template <bool kSigned, class... Offset>
KEEL_INLINE ByteVec pack_blocks(IntVec a, IntVec b, IntVec c, IntVec d, Offset... offset) {
  const auto halves = [&](IntVec low, IntVec high) KEEL_LAMBDA {
#if KEEL_X86
    hn::Vec<Pairs> packed{KEEL_MM(packs_epi32)(low.raw, high.raw)};
#else
    hn::Vec<Pairs> packed(vqmovn_high_s32(vqmovn_s32(low.raw), high.raw));
#endif
    ((packed = hn::SaturatedAdd(packed, hn::Set(Pairs{}, static_cast<int16_t>(offset)))), ...);
    return packed.raw;
  };
  const auto low = halves(a, b), high = halves(c, d);
#if KEEL_X86
  return {kSigned ? KEEL_MM(packs_epi16)(low, high) : KEEL_MM(packus_epi16)(low, high)};
#else
  return ByteVec(kSigned ? vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(low), high))
                         : vqmovun_high_s16(vqmovun_s16(low), high));
#endif
}

/// Puts what pack_blocks gave into the order of its vectors.
KEEL_INLINE ByteVec join_blocks(ByteVec bytes) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_permutevar8x32_epi32(bytes.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return bytes;
#endif
}

/// Saturates two vectors to one of uint16, in their order.
KEEL_INLINE HalfVec pack_halves(IntVec a, IntVec b) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                   _mm512_packus_epi32(a.raw, b.raw))};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_permute4x64_epi64(_mm256_packus_epi32(a.raw, b.raw), 0xD8)};
#elif KEEL_X86
  return {_mm_packus_epi32(a.raw, b.raw)};
#else
  return HalfVec(vqmovun_high_s32(vqmovun_s32(a.raw), b.raw));
#endif
}

/// Puts four parts into the order of their bytes.
KEEL_INLINE void order_blocks([[maybe_unused]] IntVec (&vectors)[4]) {
#if HWY_TARGET == HWY_AVX3
  for (int round = 0; round < 2; ++round) {
    const __m512i a = vectors[0].raw, b = vectors[1].raw, c = vectors[2].raw, d = vectors[3].raw;
    vectors[0].raw = _mm512_shuffle_i32x4(a, b, 0x88);
    vectors[1].raw = _mm512_shuffle_i32x4(c, d, 0x88);
    vectors[2].raw = _mm512_shuffle_i32x4(a, b, 0xDD);
    vectors[3].raw = _mm512_shuffle_i32x4(c, d, 0xDD);
  }
#elif HWY_TARGET == HWY_AVX2
  const IntVec a = vectors[0], b = vectors[1], c = vectors[2], d = vectors[3];
  vectors[0] = hn::ConcatLowerLower(Ints{}, b, a);
  vectors[1] = hn::ConcatLowerLower(Ints{}, d, c);
  vectors[2] = hn::ConcatUpperUpper(Ints{}, b, a);
  vectors[3] = hn::ConcatUpperUpper(Ints{}, d, c);
#endif
}

#if KEEL_X86
/// The upper or lower halves of each block of two vectors, interleaved.
template <class T, class V, class W>
KEEL_INLINE ByteVec zip(bool upper, V first, W second) {
  const hn::Repartition<T, Bytes> d;
  const auto a = hn::BitCast(d, first), b = hn::BitCast(d, second);
  return hn::BitCast(Bytes{}, upper ? hn::InterleaveUpper(d, a, b) : hn::InterleaveLower(d, a, b));
}

/// A part with each byte of x beside its partner in y, so that one multiply-add weighs both.
KEEL_INLINE hn::Vec<Pairs> widen_pairs(int part, ByteVec x, ByteVec y) {
  return hn::BitCast(Pairs{},
                     zip<uint8_t>(part % 2 != 0, zip<uint8_t>(part > 1, x, y), hn::Zero(Bytes{})));
}
#else
/// Adds a part of the bytes, times its weights. Those hold two parts, the even one first.
KEEL_INLINE IntVec add_products(IntVec sum, int part, ByteVec bytes, hn::Vec<Pairs> weights) {
  const int16x8_t wide =
      vreinterpretq_s16_u16(part > 1 ? vmovl_high_u8(bytes.raw) : vmovl_u8(vget_low_u8(bytes.raw)));
  return IntVec(part % 2 != 0 ? vmlal_high_s16(sum.raw, wide, weights.raw)
                              : vmlal_s16(sum.raw, vget_low_s16(wide), vget_low_s16(weights.raw)));
}
#endif

/// Adds x and y, times the low and the high half of `weights`, to the sums of the four parts.
KEEL_INLINE void add_weighed(ByteVec x, ByteVec y, int32_t weights, IntVec (&sums)[4]) {
  HWY_UNROLL(4)
  for (int part = 0; part < 4; ++part) {
#if KEEL_X86
    const auto both = hn::BitCast(Pairs{}, splat(weights));
    sums[part] = hn::Add(sums[part], dot_pairs(Ints{}, widen_pairs(part, x, y), both));
#else
    const auto half = [&](int shift) {
      return hn::Set(Pairs{}, static_cast<int16_t>(weights >> shift));
    };
    sums[part] = add_products(add_products(sums[part], part, x, half(0)), part, y, half(16));
#endif
  }
}

#if HWY_TARGET == HWY_AVX3
/// Adds the products of four unsigned and four signed bytes to each lane. It needs VNNI, which is
/// not among the target's flags, so that the compiler uses it nowhere else.
KEEL_INLINE IntVec dot_quads(IntVec sum, IntVec bytes, IntVec weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(bytes.raw), "vm"(weights.raw));
  return sum;
}
#endif

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
#endif
