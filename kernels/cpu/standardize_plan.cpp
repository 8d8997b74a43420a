// Normalizes small groups a tile at a time: to float32, then (x - mean) / std, and then what is
// left of the affine step, which no longer varies from group to group.
#include "cpu/affine_pass.hpp"
#include "cpu/coefficients.hpp"

namespace keel::cpu {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kTileValues = 2 * kTileSize;
constexpr int64_t kFewestGroups = 64;

/// The job that is left for standardized values.
MomentsJob rest_of(MomentsJob job) {
  job.input.quantization = {};
  job.affine->mean = {{0}};
  job.affine->std = {{1}};
  return job;
}

/// In stored units.
Spread spread_of(const MomentsJob& job) {
  const auto count = static_cast<double>(volume(job.shape, job.reduced));
  const double scale = job.input.quantization.scale;
  const Affine& affine = *job.affine;
  return {count, 1 / (count - affine.ddof), affine.epsilon / scale / scale, affine.min_std / scale};
}

class StandardizePlan final : public Plan {
 public:
  StandardizePlan(const MomentsJob& job, Resources& resources)
      : job_(rest_of(job)),
        kernels_(resources.kernels),
        workers_(resources.workers),
        count_(volume(job.shape, job.reduced)),
        spread_(spread_of(job)),
        schedule_(schedule_tiles(job, kTileValues / count_)),
        tiles_({.size = job.shape}, schedule_.block),
        load_(kernels_, job.input.type, Type::float32, {}),
        store_(kernels_, Type::float32, job.output.type, finish_for(job)),
        maker_(kernels_, job_, *job_.affine, make_schedule(job_, job.input.strides, false),
               resources.record),
        parameters_(1, maker_.floats()),
        coefficients_(maker_.fill({.size = job.shape}, {}, parameters_[0])) {
    const int64_t size = count_ * round_up(volume(schedule_.block, ~job.reduced), kMaxLanes);
    floats_ = {2 * int64_t{workers_.count()}, size};
    // Spare lanes are computed too, and some bits would make that slow.
    std::fill(floats_[0], floats_[2 * int64_t{workers_.count()}], 0.0F);
  }

  void run(const Buffers& buffers) override {
    const auto* input = static_cast<const std::byte*>(buffers.input[0]) + job_.input.offset;
    workers_.run(tiles_.size(), schedule_.parallel, [&](int64_t index, int worker) {
      run_tile(input, buffers.output + job_.output.offset, tiles_[index], worker);
    });
  }

 private:
  void run_tile(const std::byte* input, std::byte* output, const Box& box, int worker) const {
    const int64_t groups = volume(box.size, ~job_.reduced);
    float* loaded = floats_[2 * int64_t{worker}];
    const GroupTile tile{loaded, floats_[2 * int64_t{worker} + 1], round_up(groups, kMaxLanes),
                         count_, groups};
    const Dims strides = joined(schedule_.strides_in(box.size, ~job_.reduced, kFloat),
                                schedule_.strides_in(box.size, job_.reduced, tile.stride * kFloat));
    Scratch& scratch = workers_.scratch(worker);
    load_.run({box.size, {&job_.input.strides, &strides, &kNoStrides}},
              input + dot(box.first, job_.input.strides), as_bytes(loaded), identity_coefficients(),
              scratch);
    kernels_.standardize(tile, spread_);
    store_.run({box.size, {&strides, &job_.output.strides, &maker_.strides()}}, as_bytes(tile.out),
               output + dot(box.first, job_.output.strides),
               coefficients_ + dot(box.first, maker_.strides()), scratch);
  }

  MomentsJob job_;
  const Kernels& kernels_;
  Workers& workers_;
  int64_t count_;
  Spread spread_;
  Schedule schedule_;
  Grid tiles_;
  AffinePass load_;
  AffinePass store_;
  CoefficientMaker maker_;
  Slots<float> parameters_;
  CoefficientArrays coefficients_;
  /// Two tiles for each worker.
  Slots<float> floats_;
};

}  // namespace

std::unique_ptr<Plan> make_standardize_plan(const MomentsJob& job, Resources& resources) {
  if (!computes_mean(job) || !computes_spread(job) ||
      volume(job.shape, job.reduced) > GroupTile::kMostRows ||
      volume(job.shape, ~job.reduced) < kFewestGroups) {
    return nullptr;
  }
  return std::make_unique<StandardizePlan>(job, resources);
}

}  // namespace keel::cpu
