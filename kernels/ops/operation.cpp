#include "keel/operation.hpp"

#include "core/job.hpp"

namespace keel {

Operation::Operation(const Execution& execution) : engine_(make_engine(execution)) {}
Operation::Operation(Operation&&) noexcept = default;
Operation& Operation::operator=(Operation&&) noexcept = default;
Operation::~Operation() = default;

Backend Operation::backend() const { return engine_->backend(); }

void Operation::run(const Planes& input, void* output) { engine_->run(input, output); }

Statistics Operation::statistics() const { return engine_->statistics(); }

}  // namespace keel
