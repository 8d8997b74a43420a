#pragma once

#include "cases.hpp"

namespace keel::bench {

/// The rows with peers.
std::vector<Case> peer_cases();
/// Further formats, filters, types and sizes, against the floor.
std::vector<Case> wide_cases();
/// Shapes that nobody tuned to.
std::vector<Case> sweep_cases(unsigned seed);

}  // namespace keel::bench
