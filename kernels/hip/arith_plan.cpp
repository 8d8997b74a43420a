#include "hip/plan.hpp"

namespace keel::hip {
namespace {

class ArithPlan final : public Plan {
 public:
  ArithPlan(const ArithJob& job, Resources& resources)
      : gpu_(resources.gpu), constant_(resources.upload(job.constant)) {
    for (const ArithJob::Part& part : job.parts) {
      const auto& [first, second] = part.arguments;
      outputs.push_back({part.output, part.shape});
      inputs.push_back({first.view, part.shape, first.plane});
      if (constant_ == nullptr)
        inputs.push_back({second.view, part.shape, Planes{}.size() + second.plane});
      Nest<3> loops(part.shape, {&part.output.strides, &first.view.strides, &second.view.strides});
      loops.origin = {part.output.offset, first.view.offset, second.view.offset};
      parts_.push_back({{Strips(loops),
                         {},
                         {first.view.type, second.view.type},
                         {first.swap_bytes, second.swap_bytes},
                         job.formula,
                         nullptr,
                         Encoding(part.output)},
                        first.plane,
                        second.plane});
    }
  }

  void run(const Buffers& buffers) override {
    for (auto& [launch, first, second] : parts_) {
      launch.in[0] = bytes_of(buffers.input[first]);
      launch.in[1] = constant_ != nullptr ? constant_ : bytes_of(buffers.operand[second]);
      launch.out = buffers.output;
      gpu_.launch(launch);
    }
  }

 private:
  struct Part {
    ArithLaunch launch;
    size_t first_plane;
    size_t second_plane;
  };

  Gpu& gpu_;
  const std::byte* constant_;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(const ArithJob& job, Resources& resources) {
  return std::make_unique<ArithPlan>(job, resources);
}

}  // namespace keel::hip
