#pragma once

#include "elements/input.hpp"

namespace keel::gst {

/// A GstVideoRegionOfInterestMeta, clipped, in the source's coordinates.
struct Region {
  Rect rect;
  int id;
  /// Its place among all the regions of the frame.
  int index;
};

/// Replaces `regions` by the frame's that are not empty, and are of the type if one is given.
void find_regions(GstBuffer* buffer, const Input& input, const std::optional<Rect>& roi,
                  const std::string& type, std::vector<Region>& regions);

}  // namespace keel::gst
