#pragma once

#include <gst/gst.h>

#include <vector>

#include "keel/geometry.hpp"

namespace keel::gst {

/// One real item of a batch.
struct GeometryItem {
  Placement placement;
  /// Of the region; 0 and 0 for a whole frame.
  int id = 0;
  int index = 0;
};

void register_geometry_meta();
bool is_geometry_meta(GstMeta* meta);

/// Throws unless the buffer has the meta, and that has the item.
Placement read_placement(GstBuffer* buffer, int item);

/// The GstKeelGeometryMeta of an element's outputs. It stays on a pooled buffer, and is written
/// again only after it has changed.
class GeometryStamp {
 public:
  /// With no items, outputs get no meta.
  void set(std::vector<GeometryItem> items);
  void apply(GstBuffer* buffer) const;

 private:
  std::vector<GeometryItem> items_;
  gsize version_ = 0;
};

}  // namespace keel::gst
