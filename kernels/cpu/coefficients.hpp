#pragma once

#include "cpu/plan.hpp"
#include "cpu/schedule.hpp"

namespace keel::cpu {

/// Turns a block's moments and the job's parameters into the coefficients of its affine step.
class CoefficientMaker {
 public:
  CoefficientMaker(const Kernels& kernels, const MomentsJob& job, const Affine& affine,
                   const Schedule& schedule, Record& record);

  /// The floats that a block's coefficients take, and the steps through each of their arrays.
  [[nodiscard]] int64_t floats() const { return 3 * size_; }
  [[nodiscard]] const Dims& strides() const { return strides_; }

  /// A supplied mean that varies inside a group is subtracted before the moments are taken.
  [[nodiscard]] std::optional<CoefficientArrays> centres() const;

  /// Replaces the moments of `count` values by the stored mean and 1 / std, and records them.
  void finish_groups(const Box& block, MomentArrays groups, int64_t count) const;

  CoefficientArrays fill(const Box& block, MomentArrays finished, float* memory) const;

 private:
  /// Calls body(index in the block, offset by `strides` in the job) for each group of a block.
  template <class Body>
  void for_groups(const Box& block, const Dims& strides, const Body& body) const;
  void centre_on_supplied(const Box& block, MomentArrays groups, double count) const;
  void record_groups(const Box& block, MomentArrays groups) const;

  const Kernels& kernels_;
  const MomentsJob& job_;
  const Affine& affine_;
  Record& record_;
  AxisSet axes_;
  int64_t size_;
  Dims strides_;
  Dims local_groups_;
  Dims all_groups_;
  StoredParameters stored_;
  std::vector<float> centres_;
};

}  // namespace keel::cpu
