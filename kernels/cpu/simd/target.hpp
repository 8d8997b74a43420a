// Highway for the one target that this object is built for, and its types of vectors.
#pragma once

#include <hwy/highway.h>

#include "cpu/simd/kernels.hpp"

#define KEEL_X86 (HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)
#define KEEL_A64 (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_EMU128)
#define KEEL_INLINE static HWY_INLINE HWY_MAYBE_UNUSED
#define KEEL_LAMBDA __attribute__((always_inline)) HWY_ATTR

// Without the right flags Highway falls back to a lesser target, and says nothing.
static_assert((HWY_TARGET & (KEEL_HIGHWAY_TARGETS)) != 0);

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {

namespace hn = hwy::HWY_NAMESPACE;

void add_affine_kernels(Kernels& kernels);
void add_arith_kernels(Kernels& kernels);
void add_blend_kernels(Kernels& kernels);
void add_copy_kernels(Kernels& kernels);
void add_filter_kernels(Kernels& kernels);
void add_coefficient_kernels(Kernels& kernels);
void add_look_up_kernels(Kernels& kernels);
void add_byte_moments_kernels(Kernels& kernels);
void add_float_moments_kernels(Kernels& kernels);
void add_sample_kernels(Kernels& kernels);
void add_standardize_kernel(Kernels& kernels);

#if HWY_TARGET == HWY_RVV
// Groups of four registers, so that bytes for as many lanes fill one. A cap is for each register.
using Floats = hn::CappedTag<float, kMaxLanes / 4, 2>;
#else
using Floats = hn::ScalableTag<float>;
#endif
static_assert(hn::MaxLanes(Floats{}) <= kMaxLanes);
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Halves = hn::Repartition<uint16_t, Floats>;
using Bytes = hn::Repartition<uint8_t, Floats>;
using FloatVec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;
using HalfVec = hn::Vec<Halves>;
using WordVec = hn::Vec<Words>;
using ByteVec = hn::Vec<Bytes>;

template <class D>
KEEL_INLINE int64_t lanes(D d) {
  return static_cast<int64_t>(hn::Lanes(d));
}

/// Emulated vectors gain nothing from further copies of a loop's body, which are slow to compile.
constexpr bool kUnrolls = HWY_TARGET != HWY_EMU128;

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
