#pragma once

#include <optional>
#include <vector>

#include "keel/parameter.hpp"
#include "keel/source.hpp"

namespace keel {

enum class Fit { stretch, letterbox, crop };
enum class Filter { bilinear, antialias, bicubic, area, nearest };
enum class ChannelOrder { rgb, bgr, gray };

/// The shares of R, G and B in gray, as in BT.601.
inline constexpr std::array kGrayWeights = {0.299F, 0.587F, 0.114F};

/// How a source with h and w axes reaches the size of the output.
struct Geometry {
  Fit fit = Fit::stretch;
  Filter filter = Filter::bilinear;
  /// With Fit::crop, the central part that is kept.
  double crop_fraction = 1;
  /// The width of a source pixel over its height.
  double pixel_aspect = 1;
  /// The stored value of padding: one number, or one for each of the source's channels.
  Parameter pad_value = 0.0F;
  /// The part of the source to use, clipped to it.
  std::optional<Rect> roi{};
  /// One batch item for each, clipped to `roi`. Further items of the output are padding.
  std::vector<Rect> regions{};
};

/// Where a part of the source lands in the output.
struct Placement {
  Rect source;
  Rect target;

  bool operator==(const Placement&) const = default;
};

}  // namespace keel
