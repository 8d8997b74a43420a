#pragma once

#include <optional>

#include "keel/operation.hpp"
#include "keel/parameter.hpp"

namespace keel {

/// y = activation((x - mean[n,g]) / sqrt(variance[n,g] + epsilon) * gamma[c] + beta[c])
class KEEL_API GroupNorm : public Operation {
 public:
  struct Options {
    /// 0 means one for each channel.
    int64_t groups = 1;
    double epsilon = 1e-5;
    Parameter gamma = 1.0F;
    Parameter beta = 0.0F;
    /// N×G or G values; both or neither.
    std::optional<Parameter> mean{};
    std::optional<Parameter> variance{};
    Activation activation = Activation::none;
    bool keep_statistics = false;
  };

  using Operation::Operation;

  /// The input needs a layout with c. Axes are matched by letter, so the output's may differ.
  void reshape(const Options& options, const Source& input, const View& output);
};

}  // namespace keel
