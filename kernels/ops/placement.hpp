#pragma once

#include "keel/geometry.hpp"

namespace keel {

/// Fits each region of a frame, or the frame's region of interest, into the output.
std::vector<Placement> place(const Geometry& geometry, const Rect& frame, const Rect& output);

}  // namespace keel
