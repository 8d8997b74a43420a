#pragma once

#include <map>

#include "cases.hpp"

namespace keel::bench {

/// One way to do a case. A name may come several times, and its fastest way counts.
struct Contender {
  std::string name;
  Runner run;
  /// Where the result is, if that is not the stage's output; null if there is none to check.
  std::function<const void*()> result{};
};

using Contenders = std::vector<Contender>;

// Each adds its ways to do the stage's case, if it has any. The peers are optional.
void add_floor(const Stage& stage, Contenders& contenders);
void add_pipelines(const Stage& stage, Contenders& contenders);
void add_opencv(const Stage& stage, Contenders& contenders);
void add_libyuv(const Stage& stage, Contenders& contenders);
void add_xnnpack(const Stage& stage, Contenders& contenders);
void add_onednn(const Stage& stage, Contenders& contenders);
void add_pytorch(const Stage& stage, Contenders& contenders);

/// On x86, pushes the input out of every cache, as if a camera had written it.
void evict_input(const Stage& stage);

/// Microseconds by contender.
using Times = std::map<std::string, double>;

/// Of the peers that are Python packages; none unless KEEL_PEERS_PYTHON names their interpreter.
/// Throws if one is further from Keel than the bound.
Times time_newest_peers(const Stage& stage, double bound);

/// Adds ways in which each frame has another shape than the last, and the same work without that.
void add_reshaping(const Execution& execution, Contenders& contenders);

}  // namespace keel::bench
