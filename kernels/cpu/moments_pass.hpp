#pragma once

#include <optional>

#include "cpu/affine_pass.hpp"

namespace keel::cpu {

inline MomentArrays operator+(MomentArrays arrays, int64_t offset) {
  return {arrays.sum + offset, arrays.m2 != nullptr ? arrays.m2 + offset : nullptr};
}

/// Takes the moments of groups, over any axes of any layout.
class MomentsPass {
 public:
  /// Steps through the input in bytes, through the groups, and through the centres if there are
  /// any. An axis is reduced if it stays in one group.
  using Loops = Nest<3>;

  /// With `centres`, the moments are those of the values that these coefficients give.
  MomentsPass(const Kernels& kernels, Type type, std::optional<CoefficientArrays> centres = {});

  /// Merges into groups that hold `seen` values each. If that is 0, what they held is ignored.
  void run(Loops loops, const std::byte* in, MomentArrays groups, int64_t seen,
           Scratch& scratch) const;

 private:
  const Kernels* kernels_;
  Type type_;
  std::optional<CoefficientArrays> centres_;
  /// Copies what the kernels cannot take as it lies.
  Type staged_type_;
  AffinePass stage_;
};

}  // namespace keel::cpu
