#include "cpu/simd/ops.hpp"

namespace keel::cpu::KEEL_BACKEND {

Kernels make_kernels() {
  Kernels kernels{};
  kernels.backend = Backend::KEEL_BACKEND;
  add_affine_kernels(kernels);
  add_arith_kernels(kernels);
  add_blend_kernels(kernels);
  add_coefficient_kernels(kernels);
  add_filter_kernels(kernels);
  add_copy_kernels(kernels);
  add_look_up_kernels(kernels);
  add_byte_moments_kernels(kernels);
  add_float_moments_kernels(kernels);
  add_sample_kernels(kernels);
  add_standardize_kernel(kernels);
  return kernels;
}

}  // namespace keel::cpu::KEEL_BACKEND
