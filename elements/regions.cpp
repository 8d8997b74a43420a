#include "elements/regions.hpp"

namespace keel::gst {

void find_regions(GstBuffer* buffer, const Input& input, const std::optional<Rect>& roi,
                  const std::string& type, std::vector<Region>& regions) {
  const Rect picture{0, 0, size_on(input.view, 'w'), size_on(input.view, 'h')};
  const Rect area = intersect(roi.value_or(picture), picture);
  regions.clear();
  gpointer state = nullptr;
  int index = 0;
  while (GstMeta* found = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto* meta = reinterpret_cast<const GstVideoRegionOfInterestMeta*>(found);
    // Detectors store the negative corner of an overhanging box in these unsigned fields.
    Rect rect =
        intersect({static_cast<gint>(meta->x), static_cast<gint>(meta->y), meta->w, meta->h}, area);
    rect.x += input.left;
    rect.y += input.top;
    if (!rect.empty() &&
        (type.empty() || g_strcmp0(type.c_str(), g_quark_to_string(meta->roi_type)) == 0)) {
      regions.push_back({rect, meta->id, index});
    }
    ++index;
  }
}

}  // namespace keel::gst
