#pragma once

#include <optional>
#include <string>

#include "keel/operation.hpp"

namespace keel {

/// The mean over some axes. Integers are summed exactly and rounded once.
class KEEL_API Mean : public Operation {
 public:
  struct Zones {
    int64_t columns = 1;
    int64_t rows = 1;
  };

  struct Options {
    /// As for parse_axes; by default all but n and c.
    std::optional<std::string> axes{};
    /// The part of the input to use, clipped to it.
    std::optional<Rect> roi{};
    /// A grid of means over h and w. Zone i of n starts at floor(i * size / n).
    std::optional<Zones> zones{};
    bool keep_statistics = false;
  };

  using Operation::Operation;

  /// The shape of the result, with the input's axes in the input's order.
  static Shape result_shape(const Options& options, const Source& input);

  /// The output may leave out axes of size 1, and have another layout.
  void reshape(const Options& options, const Source& input, const View& output);
};

}  // namespace keel
