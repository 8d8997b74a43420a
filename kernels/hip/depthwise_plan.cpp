#include "hip/plan.hpp"

namespace keel::hip {
namespace {

class DepthwisePlan final : public Plan {
 public:
  DepthwisePlan(const DepthwiseJob& job, Resources& resources) : gpu_(resources.gpu) {
    const DepthwiseJob::Channel* channels = resources.upload(job.channels);
    const int64_t m = job.multiplier;
    const Dims& out = job.output.strides;
    outputs = {{job.output, to_dims({job.batch, job.down.out_size, job.across.out_size,
                                     std::ssize(job.channels)},
                                    1)}};
    const int64_t rows = DepthwiseLaunch::rows_for(job.down.stride, job.down.dilation);
    int64_t first = 0;
    for (const auto& [view, count] : job.planes) {
      inputs.push_back({view, to_dims({job.batch, job.down.in_size, job.across.in_size, count}, 1),
                        launches_.size()});
      Nest<5> loops;
      loops.origin = {job.output.offset + first * out[3], view.offset, 0, 0, first};
      loops.add(m, {out[3], 0, 0, 0, 1});
      loops.add(count, {m * out[3], view.strides[3], 0, 0, m});
      loops.add(job.across.out_size, {out[2], 0, 0, 1, 0});
      loops.add(divide_up(job.down.out_size, rows), {rows * out[1], 0, rows, 0, 0});
      loops.add(job.batch, {out[0], view.strides[0], 0, 0, 0});
      loops.simplify();
      launches_.push_back({Walk(loops), nullptr, view.type, view.strides[1], view.strides[2],
                           job.down, job.across, out[1], job.replicates,
                           static_cast<float>(view.quantization.zero_point), channels,
                           job.rectifier, nullptr, Encoding(job.output)});
      first += count * m;
    }
  }

  void run(const Buffers& buffers) override {
    for (size_t plane = 0; plane < launches_.size(); ++plane) {
      launches_[plane].in = bytes_of(buffers.input[plane]);
      launches_[plane].out = buffers.output;
      gpu_.launch(launches_[plane]);
    }
  }

 private:
  Gpu& gpu_;
  std::vector<DepthwiseLaunch> launches_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(const DepthwiseJob& job, Resources& resources) {
  return std::make_unique<DepthwisePlan>(job, resources);
}

}  // namespace keel::hip
