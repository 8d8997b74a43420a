#include "cpu/dispatch.hpp"
#include "cpu/plan.hpp"
#include "keel/message.hpp"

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

  void run(const Planes& input, void* output) override {
    planned().run(input, static_cast<std::byte*>(output));
  }

  void remember(double weight) override { resources_.record.weight = weight; }

  [[nodiscard]] Statistics statistics() const override { return planned().statistics(); }

 private:
  [[nodiscard]] cpu::Plan& planned() const {
    if (!plan_) fail("the operation has no plan; a reshape must succeed first");
    return *plan_;
  }

  cpu::Resources resources_;
  std::unique_ptr<cpu::Plan> plan_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Execution& execution) {
  if (execution.threads < 0) {
    fail("n-threads is ", execution.threads, "; it must be at least 1, or 0 for the core count");
  }
  return std::make_unique<CpuEngine>(execution);
}

}  // namespace keel
