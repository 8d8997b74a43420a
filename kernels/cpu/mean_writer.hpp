#pragma once

#include "cpu/affine_pass.hpp"

namespace keel::cpu {

/// Turns sums of stored values into the means of an output, with one rounding.
class MeanWriter {
 public:
  MeanWriter(const Kernels& kernels, const Operand& input, const Operand& output)
      : kernels_(kernels),
        input_(input.quantization),
        exact_(is_integer(input.type)),
        output_(output),
        store_(kernels, Type::float32, output.type, finish_for(output)) {}

  [[nodiscard]] double real_mean(double sum, double count) const {
    return to_real(sum / count, input_);
  }

  void rescale(const double* sums, int64_t size, double count, float* means) const {
    kernels_.rescale_sums(sums, size, rescale_for(count), means);
  }

  /// In place, for what column_sums gave.
  void rescale(float* sums, int64_t size, double count) const {
    kernels_.rescale_floats(sums, size, rescale_for(count));
  }

  /// Stores what rescale() gave, `strides` values apart, in a box of the output.
  void store(const float* means, Dims strides, const Box& box, std::byte* output,
             Scratch& scratch) const {
    for (int64_t& stride : strides) stride *= sizeof(float);
    store_.run({box.size, {&strides, &output_.strides, &kNoStrides}}, as_bytes(means),
               output + output_.offset + dot(box.first, output_.strides), identity_coefficients(),
               scratch);
  }

 private:
  [[nodiscard]] Rescale rescale_for(double count) const {
    return {count, static_cast<double>(input_.zero_point),
            input_.scale / output_.quantization.scale, exact_, is_integer(output_.type)};
  }

  const Kernels& kernels_;
  Quantization input_;
  bool exact_;
  Operand output_;
  AffinePass store_;
};

}  // namespace keel::cpu
