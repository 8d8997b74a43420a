#pragma once

#include <cstdint>
#include <vector>

#include "keel/geometry.hpp"

namespace keel {

/// One axis of a resize. Positions count full-size pixels, also for a subsampled plane.
struct Stretch {
  int64_t first = 0;
  int64_t in_size = 1;
  int64_t out_size = 1;
  Filter filter = Filter::bilinear;
  bool chroma = false;
  int subsample = 1;
  bool cosited = false;
};

/// For each output, the weights of a run of a plane's samples.
struct Taps {
  struct Run {
    int32_t first;
    int32_t count;
    /// Where the run's weights start.
    int64_t weights;
  };

  /// The samples that may be read. A run's `first` counts from `begin`.
  int64_t begin = 0;
  int64_t size = 0;
  int32_t longest = 0;
  std::vector<Run> runs;
  std::vector<float> weights;
};

Taps make_taps(const Stretch& stretch);

}  // namespace keel
