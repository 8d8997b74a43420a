#pragma once

#include "core/job.hpp"
#include "core/nest.hpp"
#include "cpu/scratch.hpp"

namespace keel::cpu {

/// Coefficients that change nothing, for strides of 0.
CoefficientArrays identity_coefficients();

/// How values are stored in an output.
Finish finish_for(const Operand& output);
/// The same, with the activation of a job's affine step.
Finish finish_for(const MomentsJob& job);

/// Applies coefficients while it converts between any two types and layouts.
class AffinePass {
 public:
  /// Steps through the input and the output in bytes, and through the coefficients.
  using Loops = Nest<3>;

  AffinePass(const Kernels& kernels, Type in, Type out, const Finish& finish);

  void run(Loops loops, const std::byte* in, std::byte* out, const CoefficientArrays& coefficients,
           Scratch& scratch) const;

 private:
  struct Cursor;
  using Axis = Loops::Axis;

  [[nodiscard]] bool is_dense(const Axis& axis, int64_t inner_size) const;
  [[nodiscard]] std::optional<Nest<2>> plan_copies(const Loops& loops) const;
  [[nodiscard]] bool is_periodic(const Loops& loops) const;
  [[nodiscard]] std::pair<Axis, Axis> take_sheet(Loops& loops) const;
  [[nodiscard]] bool is_pixels_to_planes(const Axis& x, const Axis& y) const;

  bool look_up(const Loops& loops, const std::byte* in, std::byte* out,
               const CoefficientArrays& coefficients) const;
  void run_periodic(Loops& loops, const Cursor& start, Scratch& scratch) const;
  void run_sheet(const Axis& x, const Axis& y, const Cursor& at, Scratch& scratch) const;
  [[nodiscard]] AffineRows joined(AffineRows rows) const;
  void run_tile(const Axis& x, const Axis& y, const Cursor& at, Scratch& scratch) const;

  const Kernels* kernels_;
  int64_t in_size_;
  int64_t out_size_;
  Finish finish_;
  /// The finish for a tile, which must stay in the cache.
  Finish cached_finish_;
  PixelKernel from_pixels_ = nullptr;
  AffineKernel kernel_;
};

}  // namespace keel::cpu
