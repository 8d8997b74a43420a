#pragma once

#include <array>

#include "keel/source.hpp"

namespace keel {

/// Three outputs, each a weighted sum of three inputs and a constant, clamped to 0..highest.
struct ColourMatrix {
  std::array<std::array<double, 4>, 3> rows;
  double highest;
};

/// From stored Y, U and V to R, G and B.
ColourMatrix yuv_to_rgb(const Yuv& yuv, Type type);

}  // namespace keel
