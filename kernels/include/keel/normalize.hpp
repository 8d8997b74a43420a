#pragma once

#include <optional>
#include <string>

#include "keel/geometry.hpp"
#include "keel/operation.hpp"
#include "keel/parameter.hpp"

namespace keel {

/// y = (x - mean) / std * scale + shift, after any cropping, resizing and colour conversion.
class KEEL_API Normalize : public Operation {
 public:
  struct Options {
    /// Each is computed from the input unless it is given.
    std::optional<Parameter> mean{};
    std::optional<Parameter> std{};
    /// What computed statistics reduce, as for parse_axes; by default all but n and c.
    std::optional<std::string> axes{};
    double scale = 1;
    double shift = 0;
    /// A computed std is max(min_std, sqrt(sum((x - mean)^2) / (count - ddof) + epsilon)).
    double epsilon = 0;
    double ddof = 0;
    double min_std = 0;
    /// Divides integer input by its maximum first.
    bool unit_range = false;
    /// The orders of three channels. One channel is repeated if the output has three.
    ChannelOrder in_order = ChannelOrder::rgb;
    ChannelOrder out_order = ChannelOrder::rgb;
    Geometry geometry{};
    /// Keeps computed statistics from run to run, for remember().
    bool smooth = false;
    bool keep_statistics = false;
  };

  using Operation::Operation;

  /// Axes are matched by letter, so the output's layout may differ, and its h and w set the size.
  void reshape(const Options& options, const Source& input, const View& output);

  /// One for each region, or one in all; none if the input has no h and w axes.
  [[nodiscard]] const std::vector<Placement>& placements() const { return placements_; }

  /// With Options::smooth, the weight (0 to 1) that the statistics so far have in the next run's.
  void remember(double weight);

 private:
  std::vector<Placement> placements_;
};

}  // namespace keel
