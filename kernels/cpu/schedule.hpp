#pragma once

#include "core/job.hpp"

namespace keel::cpu {

/// How a job is cut. It depends on sizes alone, so results do not depend on the thread count.
struct Schedule {
  /// A block holds whole groups, and is finished while it is in the cache.
  Dims block;
  /// Threads share a large block: its moments by chunks of the reduced axes, which are merged in
  /// order, and its output by pieces.
  Dims chunk;
  Dims piece;
  /// Whether the job is worth more than one thread.
  bool parallel;
  /// The axes, from the outermost in the input.
  std::array<size_t, kJobRank> order;

  /// Strides of a dense array over some axes of a block, in the input's order.
  [[nodiscard]] Dims local_strides(AxisSet axes) const;
};

/// `has_moments` is false if all statistics are supplied.
Schedule make_schedule(const MomentsJob& job, const Dims& in_strides, bool has_moments);

}  // namespace keel::cpu
