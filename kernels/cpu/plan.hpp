#pragma once

#include <memory>

#include "core/record.hpp"
#include "cpu/workers.hpp"

namespace keel::cpu {

/// A job that is ready to run.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual void run(const Buffers& buffers) = 0;
  [[nodiscard]] virtual Statistics statistics() const { return {}; }
};

/// What an engine lends to its plans.
struct Resources {
  const Kernels& kernels;
  Workers workers;
  Record record;
};

std::unique_ptr<Plan> make_plan(MomentsJob job, Resources& resources);
/// For small groups, whose float64 statistics would cost more than their values. Null for other
/// jobs.
std::unique_ptr<Plan> make_short_mean_plan(const MomentsJob& job, Resources& resources);
std::unique_ptr<Plan> make_standardize_plan(const MomentsJob& job, Resources& resources);
std::unique_ptr<Plan> make_plan(MeterJob job, Resources& resources);
std::unique_ptr<Plan> make_plan(ArithJob job, Resources& resources);
std::unique_ptr<Plan> make_plan(DepthwiseJob job, Resources& resources);

}  // namespace keel::cpu
