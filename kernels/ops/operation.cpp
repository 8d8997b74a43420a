#include "keel/operation.hpp"

#include "core/job.hpp"
#include "keel/message.hpp"

namespace keel {

std::unique_ptr<Engine> make_engine(const Execution& execution) {
  if (execution.threads < 0) {
    fail("n-threads is ", execution.threads, "; it must be at least 1, or 0 for the core count");
  }
  const bool on_gpu = execution.backend == Backend::hip ||
                      (execution.backend == Backend::automatic && execution.device);
  return (on_gpu ? hip::make_engine : cpu::make_engine)(execution);
}

void refuse_backend(Backend backend, std::string_view reason) {
  std::string names;
  for (const Backend present : available_backends())
    names += concat(names.empty() ? "" : ", ", name(present));
  fail("backend ", name(backend), " is not available here (", reason, "); these are: ", names,
       count_devices() > 0 ? ", hip" : "");
}

Operation::Operation(const Execution& execution) : engine_(make_engine(execution)) {}
Operation::Operation(Operation&&) noexcept = default;
Operation& Operation::operator=(Operation&&) noexcept = default;
Operation::~Operation() = default;

Backend Operation::backend() const { return engine_->backend(); }

void Operation::run(const Planes& input, const Planes& operand, void* output) {
  engine_->run({input, operand, static_cast<std::byte*>(output)});
}

Statistics Operation::statistics() const { return engine_->statistics(); }

}  // namespace keel
