#pragma once

#include "../cases.hpp"

namespace keel::bench {

/// One of peer_cases() as plain loops, which are built without vectorisation.
Runner plain_runner(const Stage& stage);

}  // namespace keel::bench
