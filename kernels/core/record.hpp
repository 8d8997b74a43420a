// What every backend works out about the statistics and the coefficients of a MomentsJob.
#pragma once

#include "core/job.hpp"

namespace keel {

/// Row-major strides over the groups of a job.
Dims group_strides(const MomentsJob& job);

/// The axes along which the coefficients of the job's affine step differ.
AxisSet varying_axes(const MomentsJob& job);

/// Whether a std is computed about a supplied mean that varies inside a group.
bool has_varying_centre(const MomentsJob& job);

inline bool computes_mean(const MomentsJob& job) { return !job.affine || !job.affine->mean; }
inline bool computes_spread(const MomentsJob& job) { return job.affine && !job.affine->std; }

/// A job's parameters as fold() takes them.
struct StoredParameters {
  explicit StoredParameters(const MomentsJob& job);

  /// Empty unless they are supplied.
  std::vector<double> means;
  std::vector<double> inverse_stds;
  double gain_factor;
  double bias_factor;
};

/// The real statistics of all groups, which outlive a plan so that smoothing can go on.
class Record {
 public:
  /// Sizes the arrays for a job, and forgets what they held if that was of something else.
  void follow(const MomentsJob& job);
  [[nodiscard]] Statistics report(const MomentsJob& job) const;

  /// Empty unless the job reports or smooths them.
  std::vector<double> mean;
  std::vector<double> spread;
  /// Whether a run has filled the arrays, and their weight in the next one's.
  bool filled = false;
  double weight = 0;

 private:
  struct Subject {
    Dims shape{};
    AxisSet reduced;
    Type type = Type::float32;
    Quantization quantization;
    bool has_mean = false;
    bool has_spread = false;

    bool operator==(const Subject&) const = default;
  };

  Subject subject_;
};

}  // namespace keel
