#include "ops/placement.hpp"

#include <algorithm>
#include <cmath>

#include "keel/message.hpp"
#include "ops/describe.hpp"

namespace keel {
namespace {

/// The middle of a rectangle, with these fractions of its sides.
Rect centred(const Rect& outer, double across, double down) {
  const auto part = [](int64_t size, double fraction) {
    return std::clamp<int64_t>(std::llround(static_cast<double>(size) * fraction), 1, size);
  };
  const int64_t width = part(outer.width, across);
  const int64_t height = part(outer.height, down);
  return {outer.x + (outer.width - width) / 2, outer.y + (outer.height - height) / 2, width,
          height};
}

double aspect(const Rect& rect) {
  return static_cast<double>(rect.width) / static_cast<double>(rect.height);
}

Placement fit(const Geometry& geometry, const Rect& source, const Rect& output) {
  if (geometry.fit == Fit::stretch) return {source, output};
  const double wider = aspect(source) * geometry.pixel_aspect / aspect(output);
  const double across = std::min(wider, 1.0);
  const double down = std::min(1 / wider, 1.0);
  if (geometry.fit == Fit::letterbox) return {source, centred(output, across, down)};
  return {centred(source, down * geometry.crop_fraction, across * geometry.crop_fraction), output};
}

}  // namespace

std::vector<Placement> place(const Geometry& geometry, const Rect& frame, const Rect& output) {
  if (!(geometry.crop_fraction > 0 && geometry.crop_fraction <= 1)) {
    fail("crop-fraction is ", geometry.crop_fraction, "; it must be above 0 and at most 1");
  }
  if (geometry.crop_fraction != 1 && geometry.fit != Fit::crop) {
    fail("crop-fraction is ", geometry.crop_fraction, ", which needs fit=crop");
  }
  if (!std::isnormal(geometry.pixel_aspect) || geometry.pixel_aspect < 0) {
    fail("the pixel aspect ratio is ", geometry.pixel_aspect, "; it must be positive");
  }
  const Rect area = clip(geometry.roi, frame);
  if (geometry.regions.empty()) return {fit(geometry, area, output)};
  std::vector<Placement> placements;
  placements.reserve(geometry.regions.size());
  for (const Rect& region : geometry.regions) {
    placements.push_back(fit(geometry, clip(region, area), output));
  }
  return placements;
}

}  // namespace keel
