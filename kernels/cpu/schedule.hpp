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

  /// Strides of a dense array over some axes, in the input's order, from the innermost one.
  [[nodiscard]] Dims strides_in(const Dims& sizes, AxisSet axes, int64_t stride = 1) const;
  [[nodiscard]] Dims local_strides(AxisSet axes) const { return strides_in(block, axes); }
};

/// `has_moments` is false if all statistics are supplied.
Schedule make_schedule(const MomentsJob& job, const Dims& in_strides, bool has_moments);

/// Blocks of about so many groups of a view, which threads do not share.
Schedule schedule_tiles(const MomentsJob& job, int64_t groups);

}  // namespace keel::cpu
