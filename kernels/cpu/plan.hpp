#pragma once

#include <memory>

#include "core/job.hpp"
#include "cpu/workers.hpp"

namespace keel::cpu {

/// The real statistics of all groups, which outlive a plan so that smoothing can go on.
struct Record {
  /// What the statistics describe.
  struct Subject {
    Dims shape{};
    AxisSet reduced;
    Type type = Type::float32;
    Quantization quantization;
    bool has_mean = false;
    bool has_spread = false;

    bool operator==(const Subject&) const = default;
  };

  Subject subject;
  std::vector<double> mean;
  std::vector<double> spread;
  /// Whether a run has filled the arrays, and their weight in the next one's.
  bool filled = false;
  double weight = 0;
};

/// A job that is ready to run.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual void run(const Planes& input, std::byte* output) = 0;
  [[nodiscard]] virtual Statistics statistics() const = 0;
};

/// What an engine lends to its plans.
struct Resources {
  const Kernels& kernels;
  Workers workers;
  Record record;
};

std::unique_ptr<Plan> make_plan(MomentsJob job, Resources& resources);
std::unique_ptr<Plan> make_plan(MeterJob job, Resources& resources);

}  // namespace keel::cpu
