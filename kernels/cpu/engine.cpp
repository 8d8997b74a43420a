#include "cpu/dispatch.hpp"
#include "cpu/plan.hpp"

namespace keel {
namespace {

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const Execution& execution)
      : resources_{cpu::kernels_for(execution.backend), cpu::Workers(execution.threads), {}} {}

  [[nodiscard]] Backend backend() const override { return resources_.kernels.backend; }

  void clear() override { plan_.reset(); }

  void plan(Job job) override {
    plan_ =
        std::visit([&](auto& kind) { return cpu::make_plan(std::move(kind), resources_); }, job);
  }

  void run(const Buffers& buffers) override { planned(plan_).run(buffers); }

  void remember(double weight) override { resources_.record.weight = weight; }

  [[nodiscard]] Statistics statistics() const override { return planned(plan_).statistics(); }

 private:
  cpu::Resources resources_;
  std::unique_ptr<cpu::Plan> plan_;
};

}  // namespace

std::unique_ptr<Engine> cpu::make_engine(const Execution& execution) {
  return std::make_unique<CpuEngine>(execution);
}

}  // namespace keel
