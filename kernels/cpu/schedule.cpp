#include "cpu/schedule.hpp"

#include <numeric>

#include "cpu/workers.hpp"

namespace keel::cpu {
namespace {

// These count the bytes that are read and written.
constexpr int64_t kBlockBytes = 256 << 10;
constexpr int64_t kChunkBytes = 1 << 20;
constexpr int64_t kSampleBytes = 16;

constexpr int64_t kMostGroups = 4096;
/// The most partial moments that the chunks of a block hold together.
constexpr int64_t kMostPartials = 1 << 18;

/// The shortest extents that still read and write memory in long runs.
Dims shortest_extents(const MomentsJob& job, const Dims& in_strides, int64_t in_bytes) {
  const auto extent = [](int64_t bytes, int64_t stride) {
    return stride == 0 ? 1 : divide_up(bytes, std::abs(stride));
  };
  Dims shortest;
  for (size_t axis = 0; axis < kJobRank; ++axis) {
    shortest[axis] = std::max(extent(in_bytes, in_strides[axis]),
                              job.affine ? extent(256, job.output.strides[axis]) : 1);
  }
  if (job.image) {
    shortest[job.image->w] = job.shape[job.image->w];
    shortest[job.image->c] = job.shape[job.image->c];
    shortest[job.image->h] = std::max<int64_t>(shortest[job.image->h], 16);
  }
  return shortest;
}

/// Shrinks some axes, outermost first, until at most `most` values lie on the `counted` ones.
Dims cut(Dims sizes, AxisSet axes, AxisSet counted, int64_t most, const Dims& shortest,
         const Schedule& schedule) {
  for (const size_t axis : schedule.order) {
    const int64_t values = volume(sizes, counted);
    if (!axes[axis] || values <= most) continue;
    const int64_t extent = std::max(shortest[axis], most / (values / sizes[axis]));
    const int64_t even = divide_up(sizes[axis], divide_up(sizes[axis], extent));
    // Long extents keep vectors aligned.
    sizes[axis] = std::min(sizes[axis], even >= 256 ? round_up(even, 64) : even);
  }
  return sizes;
}

int64_t bytes_of_a_value(const MomentsJob& job) {
  if (job.image && job.image->sampled) return kSampleBytes;
  return size_of(job.input.type) + (job.affine ? size_of(job.output.type) : 0);
}

Schedule uncut(const MomentsJob& job, const Dims& in_strides) {
  Schedule schedule{job.shape,
                    job.shape,
                    job.shape,
                    volume(job.shape) * bytes_of_a_value(job) > kParallelBytes,
                    {}};
  std::ranges::iota(schedule.order, 0);
  std::ranges::sort(schedule.order, std::greater{}, [&](size_t axis) {
    return std::pair(static_cast<uint64_t>(std::abs(in_strides[axis])) - 1, kJobRank - axis);
  });
  return schedule;
}

}  // namespace

Dims Schedule::strides_in(const Dims& sizes, AxisSet axes, int64_t stride) const {
  Dims strides{};
  for (size_t index = kJobRank; index-- > 0;) {
    const size_t axis = order[index];
    if (!axes[axis] || sizes[axis] == 1) continue;
    strides[axis] = stride;
    stride *= sizes[axis];
  }
  return strides;
}

Schedule schedule_tiles(const MomentsJob& job, int64_t groups) {
  Schedule schedule = uncut(job, job.input.strides);
  schedule.block = schedule.chunk = schedule.piece =
      cut(job.shape, ~job.reduced, ~job.reduced, groups,
          shortest_extents(job, job.input.strides, 256), schedule);
  return schedule;
}

Schedule make_schedule(const MomentsJob& job, const Dims& in_strides, bool has_moments) {
  Schedule schedule = uncut(job, in_strides);
  const int64_t value_bytes = bytes_of_a_value(job);
  const Dims shortest = shortest_extents(job, in_strides, 2048);
  const AxisSet all = AxisSet{}.set();
  const AxisSet kept = ~job.reduced;

  Dims& block = schedule.block;
  if (has_moments) {
    if (job.image) {
      // Each item of a batch has its own placement, and so its own count.
      for (size_t axis = 0; axis < kJobRank; ++axis) {
        const bool is_item = axis != job.image->h && axis != job.image->w && axis != job.image->c;
        if (is_item && kept[axis]) block[axis] = 1;
      }
    }
    block = cut(block, kept, all, kBlockBytes / value_bytes, shortest, schedule);
    block = cut(block, kept, kept, kMostGroups, shortest, schedule);
  }
  schedule.chunk = schedule.piece = block;
  if (volume(block) * value_bytes > kParallelBytes) {
    const int64_t most = even_share(volume(block), kChunkBytes / value_bytes);
    const int64_t most_chunks = std::max<int64_t>(1, kMostPartials / volume(block, kept));
    schedule.piece = cut(block, all, all, most, shortest, schedule);
    schedule.chunk = cut(block, job.reduced, all, std::max(most, volume(block) / most_chunks),
                         shortest, schedule);
  }
  return schedule;
}

}  // namespace keel::cpu
