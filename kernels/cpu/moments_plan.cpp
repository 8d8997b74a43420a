// Runs a MomentsJob block by block: moments, then coefficients and the affine step, or the means.
#include "cpu/coefficients.hpp"
#include "cpu/mean_writer.hpp"
#include "cpu/moments_pass.hpp"
#include "cpu/reader.hpp"

namespace keel::cpu {
namespace {

class MomentsPlan final : public Plan {
 public:
  MomentsPlan(MomentsJob job, Resources& resources)
      : job_(std::move(job)),
        kernels_(resources.kernels),
        workers_(resources.workers),
        record_(resources.record),
        has_mean_(computes_mean(job_)),
        has_spread_(computes_spread(job_)),
        reader_(kernels_, job_, workers_.count()),
        schedule_(make_schedule(job_, reader_.strides(), has_moments())),
        blocks_({.size = job_.shape}, schedule_.block),
        shares_blocks_(schedule_.piece != schedule_.block),
        group_strides_(schedule_.local_strides(~job_.reduced)),
        groups_(has_moments() ? round_up(volume(schedule_.block, ~job_.reduced), 8) : 0) {
    const int64_t chunks = Grid(blocks_[0], schedule_.chunk).size();
    const int64_t teams = shares_blocks_ || blocks_.size() == 1 ? 1 : workers_.count();
    moments_ = {std::max(teams, chunks), 2 * groups_};
    counts_.resize(chunks);
    if (job_.affine) {
      plan_affine(*job_.affine);
    } else {
      mean_writer_.emplace(kernels_, job_.input, job_.output);
    }
    floats_ = {teams, maker_ ? maker_->floats() : groups_};
    if (has_moments()) {
      const auto centres = maker_ ? maker_->centres() : std::nullopt;
      if (centres) centre_strides_ = job_.affine->mean->strides;
      moments_pass_.emplace(kernels_, reader_.type(), centres);
    } else {
      fixed_ = maker_->fill(blocks_[0], {}, floats_[0]);
      reader_writes_ = reader_.writes(maker_->strides());
    }
  }

  void run(const Buffers& buffers) override {
    const Planes& input = buffers.input;
    std::byte* output = buffers.output;
    workers_.run(
        blocks_.size(), schedule_.parallel && !shares_blocks_, [&](int64_t index, int worker) {
          const Box block = blocks_[index];
          if (!has_moments()) return write_block(input, output, block, fixed_, worker);
          const MomentArrays groups = moments_in(worker);
          const int64_t count = take_moments(input, block, worker);
          if (!maker_) return write_means(output, block, groups, count, worker);
          maker_->finish_groups(block, groups, count);
          write_block(input, output, block, maker_->fill(block, groups, floats_[worker]), worker);
        });
    record_.filled = true;
  }

  [[nodiscard]] Statistics statistics() const override { return record_.report(job_); }

 private:
  [[nodiscard]] bool has_moments() const { return has_mean_ || has_spread_; }

  [[nodiscard]] MomentArrays moments_in(int64_t slot) const {
    return {moments_[slot], has_spread_ ? moments_[slot] + groups_ : nullptr};
  }

  void plan_affine(const Affine& affine) {
    maker_.emplace(kernels_, job_, affine, schedule_, record_);
    affine_pass_.emplace(kernels_, reader_.type(), job_.output.type, finish_for(job_));
  }

  /// Leaves the block's moments in the worker's slot, and returns the values in each group.
  int64_t take_moments(const Planes& input, const Box& block, int worker) {
    const auto take = [&](const Box& chunk, MomentArrays into, int own_worker) {
      return reader_.read(input, chunk, own_worker, [&](const Piece& piece) {
        MomentsPass::Loops loops(piece.box.size,
                                 {&piece.strides, &group_strides_, &centre_strides_});
        loops.origin = {0, dot(piece.box.first, group_strides_) - dot(block.first, group_strides_),
                        dot(piece.box.first, centre_strides_)};
        moments_pass_->run(loops, piece.data, into, piece.seen, workers_.scratch(own_worker));
      });
    };
    if (counts_.size() == 1) return take(block, moments_in(worker), worker);

    const Grid chunks(block, schedule_.chunk);
    workers_.run(chunks.size(), true, [&](int64_t chunk, int own_worker) {
      // A block at the edge leaves gaps between its groups, which are merged too.
      std::fill_n(moments_[chunk], 2 * groups_, 0.0);
      counts_[chunk] = take(chunks[chunk], moments_in(chunk), own_worker);
    });
    int64_t count = counts_[0];
    for (int64_t chunk = 1; chunk < chunks.size(); count += counts_[chunk++]) {
      if (counts_[chunk] == 0) continue;
      kernels_.merge_moments(moments_in(0), static_cast<double>(count), moments_in(chunk),
                             static_cast<double>(counts_[chunk]), groups_);
    }
    return count;
  }

  void write_block(const Planes& input, std::byte* output, const Box& block,
                   const CoefficientArrays& coefficients, int worker) {
    const Dims& strides = maker_->strides();
    const auto write_part = [&](const Box& part, int own_worker) {
      const auto write = [&](const Piece& piece) {
        AffinePass::Loops loops(piece.box.size, {&piece.strides, &job_.output.strides, &strides});
        loops.origin = {0, job_.output.offset + dot(piece.box.first, job_.output.strides),
                        dot(piece.box.first, strides) - dot(block.first, strides)};
        affine_pass_->run(loops, piece.data, output, coefficients, workers_.scratch(own_worker));
      };
      if (reader_writes_) {
        reader_.write(input, part, own_worker, output, coefficients, strides);
      } else {
        reader_.read(input, part, own_worker, write);
      }
      reader_.read_padding(part, write);
    };
    if (!shares_blocks_) return write_part(block, worker);
    const Grid parts(block, schedule_.piece);
    workers_.run(parts.size(), true,
                 [&](int64_t part, int own_worker) { write_part(parts[part], own_worker); });
  }

  void write_means(std::byte* output, const Box& block, MomentArrays groups, int64_t count,
                   int worker) {
    const Box means{block.first, only(block.size, ~job_.reduced)};
    const auto values = static_cast<double>(count);
    mean_writer_->rescale(groups.sum, span_of(means.size, group_strides_), values, floats_[worker]);
    mean_writer_->store(floats_[worker], group_strides_, means, output, workers_.scratch(worker));
    if (!job_.report) return;
    const Dims all_groups = group_strides(job_);
    Nest<2> loops(means.size, {&group_strides_, &all_groups});
    loops.origin[1] = dot(block.first, all_groups);
    loops.for_each([&](const auto& at) {
      record_.mean[at[1]] = mean_writer_->real_mean(groups.sum[at[0]], values);
    });
  }

  MomentsJob job_;
  const Kernels& kernels_;
  Workers& workers_;
  Record& record_;
  /// Which statistics are computed.
  bool has_mean_;
  bool has_spread_;
  Reader reader_;
  Schedule schedule_;
  Grid blocks_;
  /// Whether threads work on one block together, and not each on its own.
  bool shares_blocks_;
  Dims group_strides_;
  int64_t groups_;
  Dims centre_strides_{};

  std::optional<MomentsPass> moments_pass_;
  std::optional<CoefficientMaker> maker_;
  std::optional<AffinePass> affine_pass_;
  std::optional<MeanWriter> mean_writer_;

  /// For each worker or, if they share blocks, for each chunk.
  Slots<double> moments_;
  std::vector<int64_t> counts_;
  /// A block's coefficients or means.
  Slots<float> floats_;
  /// With supplied statistics.
  CoefficientArrays fixed_{};
  bool reader_writes_ = false;
};

}  // namespace

std::unique_ptr<Plan> make_plan(MomentsJob job, Resources& resources) {
  resources.record.follow(job);
  if (!job.image && !job.report && !job.smooth) {
    auto plan = (job.affine ? make_standardize_plan : make_short_mean_plan)(job, resources);
    if (plan) return plan;
  }
  return std::make_unique<MomentsPlan>(std::move(job), resources);
}

}  // namespace keel::cpu
