#include "core/record.hpp"

namespace keel {
namespace {

AxisSet axes_of(const Supplied& supplied) {
  AxisSet axes;
  for (size_t axis = 0; axis < kJobRank; ++axis) axes[axis] = supplied.strides[axis] != 0;
  return axes;
}

}  // namespace

Dims group_strides(const MomentsJob& job) { return dense_strides_on(job.shape, ~job.reduced); }

AxisSet varying_axes(const MomentsJob& job) {
  const Affine& affine = *job.affine;
  return axes_of(affine.gain) | axes_of(affine.bias) |
         (affine.mean ? axes_of(*affine.mean) : ~job.reduced) |
         (affine.std ? axes_of(*affine.std) : ~job.reduced);
}

bool has_varying_centre(const MomentsJob& job) {
  return computes_spread(job) && !computes_mean(job) &&
         (axes_of(*job.affine->mean) & job.reduced).any();
}

StoredParameters::StoredParameters(const MomentsJob& job) {
  const Affine& affine = *job.affine;
  // An activation needs real values, so the output's scale follows it.
  bias_factor = affine.activation == Activation::none ? 1 / job.output.quantization.scale : 1;
  gain_factor = job.input.quantization.scale * bias_factor;
  if (affine.std) {
    for (const double std : affine.std->values) inverse_stds.push_back(1 / std);
  }
  if (affine.mean) {
    for (const double mean : affine.mean->values) {
      means.push_back(to_stored(mean, job.input.quantization));
    }
  }
}

void Record::follow(const MomentsJob& job) {
  const Subject subject{job.shape,          job.reduced,
                        job.input.type,     job.input.quantization,
                        computes_mean(job), computes_spread(job)};
  const bool wanted = (subject.has_mean || subject.has_spread) && (job.report || job.smooth);
  if (wanted && subject == subject_) return;
  *this = {};
  if (!wanted) return;
  mean.resize(volume(job.shape, ~job.reduced));
  spread.resize(subject.has_spread ? mean.size() : 0);
  subject_ = subject;
}

Statistics Record::report(const MomentsJob& job) const {
  if (!job.report) return {};
  const bool as_supplied = mean.empty() || has_varying_centre(job);
  Statistics statistics{job.report->shape, as_supplied ? job.affine->mean->values : mean, {}, {}};
  (job.report->variance ? statistics.variance : statistics.std) = spread;
  return statistics;
}

}  // namespace keel
