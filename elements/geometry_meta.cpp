#include "elements/geometry_meta.hpp"

#include <atomic>

#include "elements/arrays.hpp"
#include "keel/message.hpp"

namespace keel::gst {
namespace {

constexpr const char* kName = "GstKeelGeometryMeta";

gboolean copy_meta(GstBuffer* to, GstCustomMeta* meta, GstBuffer* /*from*/, GQuark /*type*/,
                   gpointer /*data*/, gpointer /*user_data*/) {
  const GstStructure* fields = gst_custom_meta_get_structure(meta);
  GstStructure* copy = gst_custom_meta_get_structure(gst_buffer_add_custom_meta(to, kName));
  for (gint index = 0; index < gst_structure_n_fields(fields); ++index) {
    const char* field = gst_structure_nth_field_name(fields, index);
    gst_structure_set_value(copy, field, gst_structure_get_value(fields, field));
  }
  return TRUE;
}

void write_fields(GstStructure* structure, const std::vector<GeometryItem>& items) {
  std::vector<int64_t> sources, targets, ids, indices;
  for (const auto& [placement, id, index] : items) {
    const auto& [from, to] = placement;
    sources.insert(sources.end(), {from.x, from.y, from.width, from.height});
    targets.insert(targets.end(), {to.x, to.y, to.width, to.height});
    ids.push_back(id);
    indices.push_back(index);
  }
  gst_structure_set(structure, "count", G_TYPE_INT, static_cast<gint>(items.size()), nullptr);
  set_array(structure, "src", sources);
  set_array(structure, "dst", targets);
  set_array(structure, "id", ids);
  set_array(structure, "index", indices);
}

}  // namespace

void register_geometry_meta() {
  static std::array<const gchar*, 1> no_tags{};
  if (gst_meta_get_info(kName) != nullptr) return;
  gst_meta_register_custom(kName, no_tags.data(), copy_meta, nullptr, nullptr);
}

bool is_geometry_meta(GstMeta* meta) { return meta->info == gst_meta_get_info(kName); }

Placement read_placement(GstBuffer* buffer, int item) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, kName);
  if (meta == nullptr)
    fail("the buffer has no ", kName, "; only outputs made from video carry one");
  const auto rect = [&](const char* field) {
    const GValue* array = gst_structure_get_value(gst_custom_meta_get_structure(meta), field);
    const int count = array != nullptr ? static_cast<int>(gst_value_array_get_size(array) / 4) : 0;
    if (item < 0 || item >= count)
      fail("item ", item, " is not one of the batch's ", count, " real ones");
    const auto at = [&](int index) {
      return g_value_get_int(gst_value_array_get_value(array, 4 * item + index));
    };
    return Rect{at(0), at(1), at(2), at(3)};
  };
  return {rect("src"), rect("dst")};
}

void GeometryStamp::set(std::vector<GeometryItem> items) {
  static std::atomic<gsize> versions = 0;
  items_ = std::move(items);
  version_ = items_.empty() ? 0 : ++versions;
}

void GeometryStamp::apply(GstBuffer* buffer) const {
  static const GQuark kVersion = g_quark_from_static_string("keel-geometry-version");
  GstMiniObject* object = GST_MINI_OBJECT_CAST(buffer);
  const gsize written = GPOINTER_TO_SIZE(gst_mini_object_get_qdata(object, kVersion));
  if (written == 0 && version_ == 0) return;
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, kName);
  if (meta != nullptr && written == version_) return;
  if (meta != nullptr) gst_buffer_remove_meta(buffer, &meta->meta);
  gst_mini_object_set_qdata(object, kVersion, GSIZE_TO_POINTER(version_), nullptr);
  if (items_.empty()) return;
  meta = gst_buffer_add_custom_meta(buffer, kName);
  meta->meta.flags = GST_META_FLAG_POOLED;
  write_fields(gst_custom_meta_get_structure(meta), items_);
}

}  // namespace keel::gst
