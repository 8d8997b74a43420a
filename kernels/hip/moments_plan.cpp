// A MomentsJob as launches: any samples, any moments and their groups, coefficients, and the
// output.
#include <bit>
#include <numeric>

#include "hip/image.hpp"

namespace keel::hip {
namespace {

/// Enough blocks to fill a large GPU, and few enough that merging them costs little.
constexpr int64_t kWantedBlocks = 384;
/// More entries than this for each thread of a group's team are folded by a launch of their own.
constexpr int64_t kMostEntries = 8;

/// A job's axes, split into cells and the rows that each cell sums. Cells lie in memory's order and
/// take in short reduced axes, so that neighbouring threads read neighbouring values.
struct Cells {
  enum : size_t { kIn, kGroup, kCentre, kOut };
  using Loops = Nest<4>;

  Cells(const Loops& loops, int64_t size) : rows(loops) {
    rows.simplify();
    const auto is_reduced = [&](size_t axis) { return rows[axis].stride[kGroup] == 0; };
    const auto follows = [&](size_t axis, int64_t values) {
      return axis < rows.rank() && rows[axis].stride[kIn] == values * size;
    };
    int64_t count = 1;
    for (size_t axis = 0; axis < rows.rank(); ++axis)
      count *= is_reduced(axis) ? rows[axis].size : 1;

    while (follows(0, adjacent)) {
      const int64_t length = rows[0].size;
      const bool inside =
          length < 32 && count >= 16 * length && follows(1, adjacent * length) && !is_reduced(1);
      const bool whole = !is_reduced(0) || inside;
      const int64_t taken = whole ? length : kPack / std::gcd<int64_t>(adjacent, kPack);
      if (length % taken != 0) break;
      cells.add(taken, rows[0].stride);
      adjacent *= taken;
      if (!whole) {
        rows[0].size /= taken;
        for (int64_t& stride : rows[0].stride) stride *= taken;
        break;
      }
      if (inside && is_reduced(0)) count /= length;
      rows.take(0);
    }
    for (size_t axis = 0; axis < rows.rank();) {
      if (is_reduced(axis)) {
        ++axis;
      } else {
        const Loops::Axis kept = rows.take(axis);
        cells.add(kept.size, kept.stride);
      }
    }
  }

  Loops cells;
  /// It has the origin.
  Loops rows;
  /// The innermost cells that lie back to back.
  int64_t adjacent = 1;
};

class MomentsPlan final : public Plan {
 public:
  MomentsPlan(MomentsJob job, Resources& resources)
      : job_(std::move(job)), resources_(resources), read_(job_.input) {
    outputs = {{job_.output, job_.affine ? job_.shape : only(job_.shape, ~job_.reduced)}};
    resources.record.follow(job_);
    if (job_.affine) plan_table(*job_.affine);
    if (job_.image) {
      plan_image(*job_.image);
    } else {
      inputs = {{job_.input, job_.shape}};
    }
    if (job_.affine && !samples_are_final()) plan_affine(*job_.affine);
    if (computes_mean(job_) || computes_spread(job_)) {
      plan_moments();
    } else {
      resources.gpu.launch(groups_.fold);
    }
  }

  void run(const Buffers& buffers) override {
    using Padding = SampleLaunch::Padding;
    Gpu& gpu = resources_.gpu;
    const std::byte* in = bytes_of(buffers.input[0]) + read_.offset;
    std::byte* out = buffers.output + job_.output.offset;
    const bool marks = moments_ && moments_->has_padding;
    if (samples_) {
      point_at(samples_->image, *job_.image, buffers.input);
      samples_->padding = marks ? Padding::marked : Padding::filled;
      if (samples_are_final()) samples_->out = out;
      gpu.launch(*samples_);
      if (samples_are_final()) return;
      in = samples_->out;
    }
    if (moments_) {
      Record& record = resources_.record;
      moments_->in = in;
      groups_.out = job_.affine ? nullptr : out;
      groups_.weight = job_.smooth && record.filled ? record.weight : 0;
      gpu.launch(*moments_);
      gpu.launch(groups_);
      record.filled = true;
      if (!job_.affine) return;
      if (groups_.entries_in_group == 0) gpu.launch(groups_.fold);
    }
    if (marks) {
      samples_->padding = Padding::filled_alone;
      gpu.launch(*samples_);
    }
    affine_.in = in;
    affine_.out = out;
    gpu.launch(affine_);
  }

  [[nodiscard]] Statistics statistics() const override {
    Record& record = resources_.record;
    if (job_.report && record.filled) {
      resources_.download(record.mean, groups_.recorded_means);
      resources_.download(record.spread, groups_.recorded_spreads);
    }
    return record.report(job_);
  }

 private:
  /// Whether the sampler can apply the table, and so write the output.
  [[nodiscard]] bool samples_are_final() const {
    return job_.image && !computes_mean(job_) && !computes_spread(job_) &&
           job_.affine->activation == Activation::none;
  }

  void plan_image(const Image& image) {
    if (samples_are_final()) {
      samples_ = plan_samples(job_, resources_, job_.output, entries_);
      samples_->table = groups_.fold.table;
    } else {
      read_ = float_planes(job_);
      samples_ = plan_samples(job_, resources_, read_, kNoStrides);
      samples_->out = resources_.take<std::byte>(volume(job_.shape) * sizeof(float));
    }
    Dims sizes = job_.shape;
    if (image.placement_axis) sizes[*image.placement_axis] = 1;
    for (const Placement& placement : image.placements)
      add_footprints(image, placement.source, sizes, inputs);
  }

  void plan_table(const Affine& affine) {
    const StoredParameters stored(job_);
    const int64_t groups = volume(job_.shape, ~job_.reduced);
    if (!affine.mean || !affine.std) groups_.means = resources_.take<double>(groups);
    if (!affine.std) groups_.inverse_stds = resources_.take<double>(groups);
    groups_.centres = resources_.upload(stored.means);
    groups_.epsilon = affine.epsilon;
    groups_.ddof = affine.ddof;
    groups_.min_std = affine.min_std;

    const AxisSet varying = varying_axes(job_);
    entries_ = dense_strides_on(job_.shape, varying);
    const Dims by_group = group_strides(job_);
    Walk<5> entries;
    for (const AxisSet axes : {job_.reduced, ~job_.reduced}) {
      entries.add(Nest<5>(only(job_.shape, varying & axes),
                          {&entries_, affine.mean ? &affine.mean->strides : &by_group,
                           affine.std ? &affine.std->strides : &by_group, &affine.gain.strides,
                           &affine.bias.strides}));
    }
    groups_.fold = {entries,
                    affine.mean ? groups_.centres : groups_.means,
                    affine.std ? resources_.upload(stored.inverse_stds) : groups_.inverse_stds,
                    resources_.upload(affine.gain.values),
                    resources_.upload(affine.bias.values),
                    stored.gain_factor,
                    stored.bias_factor,
                    resources_.take<Entry>(entries.count)};
  }

  void plan_affine(const Affine& affine) {
    affine_ = {Strips({job_.shape, {&job_.output.strides, &read_.strides, &entries_}}),
               nullptr,
               read_.type,
               groups_.fold.table,
               affine.activation,
               static_cast<float>(1 / job_.output.quantization.scale),
               nullptr,
               Encoding(job_.output)};
  }

  void plan_moments() {
    const Dims by_group = group_strides(job_);
    const Dims& centres = computes_mean(job_) ? kNoStrides : job_.affine->mean->strides;
    const Cells split(
        {job_.shape,
         {&read_.strides, &by_group, &centres, job_.affine ? &kNoStrides : &job_.output.strides}},
        size_of(read_.type));
    MomentsLaunch& launch = moments_.emplace();
    launch.type = read_.type;
    launch.has_spread = computes_spread(job_);
    launch.has_padding = job_.image && has_padding(job_);
    launch.centres = groups_.centres;
    launch.width = split.adjacent % kPack == 0 && launch.centres == nullptr ? kPack : 1;
    plan_walks(split, launch);

    const int64_t turns = divide_up(launch.rows.count, launch.kAhead);
    const int64_t across = std::min<int64_t>(split.adjacent / launch.width, 16);
    const int64_t down = std::min(turns, kBlock / across);
    launch.across = Divisor(across);
    launch.down = Divisor(down);
    launch.times = static_cast<uint32_t>(kBlock / (across * down));
    const int64_t chunks =
        std::max(std::min(kWantedBlocks / launch.blocks(), divide_up(turns, down)),
                 divide_up(launch.rows.count, down * launch.kMostRows));
    launch.chunks = Divisor(chunks);
    const int64_t cells = int64_t{launch.cells.count} * launch.width;
    launch.partials = resources_.take<Partial>(cells * chunks);
    groups_.members.add({chunks, {cells}});
    plan_groups(launch);
  }

  void plan_walks(const Cells& split, MomentsLaunch& launch) {
    const auto& origin = split.rows.origin;
    launch.rows.origin[MomentsLaunch::kIn] = origin[Cells::kIn];
    launch.rows.origin[MomentsLaunch::kCentre] = origin[Cells::kCentre];
    for (size_t axis = 0; axis < split.rows.rank(); ++axis) {
      const auto& [size, stride] = split.rows[axis];
      launch.rows.add({size, {stride[Cells::kIn], stride[Cells::kCentre]}});
    }
    std::ranges::copy(std::array<int64_t, 4>{origin[Cells::kGroup], 0, origin[Cells::kCentre],
                                             origin[Cells::kOut]},
                      groups_.groups.origin);
    if (launch.width > 1)
      launch.cells.add({split.adjacent / kPack, {kPack * size_of(read_.type), 0}});
    int64_t before = 1;
    for (size_t axis = 0; axis < split.cells.rank(); ++axis) {
      const auto& [size, stride] = split.cells[axis];
      if (launch.width == 1 || before >= split.adjacent) {
        launch.cells.add({size, {stride[Cells::kIn], stride[Cells::kCentre]}});
      }
      if (stride[Cells::kGroup] == 0) {
        groups_.members.add({size, {before}});
      } else {
        groups_.groups.add(
            {size, {stride[Cells::kGroup], before, stride[Cells::kCentre], stride[Cells::kOut]}});
      }
      before *= size;
    }
  }

  void plan_groups(const MomentsLaunch& launch) {
    groups_.partials = launch.partials;
    // A team is as large as it has work for, while the GPU has room for it.
    const int64_t entries = job_.affine ? groups_.fold.entries.count / groups_.groups.count : 0;
    const int64_t team = std::bit_floor<uint64_t>(
        std::clamp<int64_t>(std::min<int64_t>(std::max<int64_t>(groups_.members.count, entries),
                                              kWantedBlocks * kBlock / groups_.groups.count),
                            1, kBlock));
    groups_.team = Divisor(team);
    if (entries <= kMostEntries * team) groups_.entries_in_group = static_cast<uint32_t>(entries);
    groups_.input = job_.input.quantization;
    groups_.encoding = Encoding(job_.output);
    groups_.out_scale = job_.output.quantization.scale;
    const Record& record = resources_.record;
    if (record.mean.empty()) return;
    const int64_t bytes = (std::ssize(record.mean) + std::ssize(record.spread)) * sizeof(double);
    groups_.recorded_means =
        reinterpret_cast<double*>(resources_.recorded.reserve(resources_.gpu, bytes));
    if (!record.spread.empty())
      groups_.recorded_spreads = groups_.recorded_means + record.mean.size();
    groups_.records_variance = job_.report && job_.report->variance;
  }

  MomentsJob job_;
  Resources& resources_;
  /// The input, or the samples of an image.
  Operand read_;
  /// The strides of the table of coefficients.
  Dims entries_{};
  std::optional<SampleLaunch> samples_;
  std::optional<MomentsLaunch> moments_;
  GroupsLaunch groups_{};
  AffineLaunch affine_{};
};

}  // namespace

std::unique_ptr<Plan> make_plan(MomentsJob job, Resources& resources) {
  return std::make_unique<MomentsPlan>(std::move(job), resources);
}

}  // namespace keel::hip
