// Takes the means of small groups side by side, with sums in float32.
#include "cpu/mean_writer.hpp"
#include "cpu/mover.hpp"
#include "cpu/plan.hpp"
#include "cpu/schedule.hpp"

namespace keel::cpu {
namespace {

enum : size_t { kIn, kMean };

constexpr int64_t kFewestColumns = 16;
/// Longer groups than this do not repay a transposition.
constexpr int64_t kLongestMoved = 31;

/// A box of the input as rows, which hold a value of each group, of columns.
struct Table {
  Table(const Dims& sizes, AxisSet reduced, const Dims& strides, const Dims& mean_strides)
      : rows(only(sizes, reduced), {&strides}),
        groups(only(sizes, ~reduced), {&strides, &mean_strides}) {
    rows.simplify();
    groups.simplify();
    columns = groups.take(0);
  }

  /// Whether column_sums can read it.
  [[nodiscard]] bool is_legible(int64_t value_bytes) const {
    return rows.rank() < 2 && columns.size >= kFewestColumns &&
           columns.stride == Nest<2>::Offsets{value_bytes, 1};
  }

  Nest<1> rows;
  /// The loops outside the columns. They walk the means forwards, so that spare lanes are
  /// overwritten.
  Nest<2> groups;
  Nest<2>::Axis columns{};
};

class ShortMeanPlan final : public Plan {
 public:
  ShortMeanPlan(const MomentsJob& job, const Schedule& schedule, Resources& resources)
      : job_(job),
        kernels_(resources.kernels),
        workers_(resources.workers),
        count_(volume(job.shape, job.reduced)),
        value_bytes_(size_of(job.input.type)),
        schedule_(schedule),
        tiles_({.size = job.shape}, schedule_.block),
        writer_(kernels_, job.input, job.output),
        staged_(workers_.count(), volume(schedule_.block) * value_bytes_),
        means_(workers_.count(), volume(schedule_.block, ~job.reduced) + kMaxLanes) {}

  void run(const Buffers& buffers) override {
    const auto* input = static_cast<const std::byte*>(buffers.input[0]) + job_.input.offset;
    workers_.run(tiles_.size(), schedule_.parallel, [&](int64_t index, int worker) {
      const Box box = tiles_[index];
      const Dims strides = schedule_.strides_in(box.size, ~job_.reduced);
      take_means(input + dot(box.first, job_.input.strides), box.size, strides, worker);
      writer_.store(means_[worker], strides, {box.first, only(box.size, ~job_.reduced)},
                    buffers.output, workers_.scratch(worker));
    });
  }

 private:
  void take_means(const std::byte* in, const Dims& sizes, const Dims& mean_strides,
                  int worker) const {
    Table table(sizes, job_.reduced, job_.input.strides, mean_strides);
    if (!table.is_legible(value_bytes_)) {
      const Dims dense = joined(
          schedule_.strides_in(sizes, ~job_.reduced, value_bytes_),
          schedule_.strides_in(sizes, job_.reduced, volume(sizes, ~job_.reduced) * value_bytes_));
      move_values(kernels_, value_bytes_, {sizes, {&dense, &job_.input.strides}}, staged_[worker],
                  in);
      in = staged_[worker];
      table = {sizes, job_.reduced, dense, mean_strides};
    }
    in += table.rows.origin[kIn];
    const int64_t row_stride = table.rows.take(0).stride[kIn];
    table.groups.for_each([&](const auto& at) {
      for (int64_t first = 0; first < table.columns.size; first += kMaxColumns) {
        take_columns({in + at[kIn] + first * value_bytes_, count_, row_stride, 1, 0},
                     std::min(kMaxColumns, table.columns.size - first),
                     means_[worker] + at[kMean] + first, workers_.scratch(worker));
      }
    });
  }

  void take_columns(const RowSet& rows, int64_t columns, float* means, Scratch& scratch) const {
    const MomentKernels& kernels = kernels_.moments[index_of(job_.input.type)];
    const auto count = static_cast<double>(count_);
    if (kernels.column_sums(rows, columns, means, scratch.columns))
      return writer_.rescale(means, columns, count);
    kernels.columns[0](rows, columns, {scratch.sum.data(), nullptr}, 0, scratch.columns);
    writer_.rescale(scratch.sum.data(), columns, count, means);
  }

  MomentsJob job_;
  const Kernels& kernels_;
  Workers& workers_;
  int64_t count_;
  int64_t value_bytes_;
  Schedule schedule_;
  Grid tiles_;
  MeanWriter writer_;
  /// For a tile that does not lie as a table.
  Slots<std::byte> staged_;
  Slots<float> means_;
};

}  // namespace

std::unique_ptr<Plan> make_short_mean_plan(const MomentsJob& job, Resources& resources) {
  const int64_t count = volume(job.shape, job.reduced);
  const double ratio = job.input.quantization.scale / job.output.quantization.scale;
  const bool forwards = std::ranges::min(job.input.strides) >= 0;
  if (count > kMostSummedRows || ratio < 0x1p-60 || ratio > 0x1p60 || !forwards) return nullptr;
  const Schedule schedule = schedule_tiles(job, std::max(kMaxColumns, 4 * kTileSize / count));
  const Table table(schedule.block, job.reduced, job.input.strides,
                    schedule.local_strides(~job.reduced));
  const bool movable = count <= kLongestMoved && volume(job.shape, ~job.reduced) >= kFewestColumns;
  if (!movable && !table.is_legible(size_of(job.input.type))) return nullptr;
  return std::make_unique<ShortMeanPlan>(job, schedule, resources);
}

}  // namespace keel::cpu
