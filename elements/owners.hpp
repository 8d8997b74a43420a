// Scoped owners of GStreamer's references.
#pragma once

#include <gst/base/gstaggregator.h>
#include <gst/gst.h>

#include <memory>
#include <string>
#include <utility>

namespace keel::gst {

struct Release {
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
  void operator()(GstStructure* structure) const { gst_structure_free(structure); }
  void operator()(GstEvent* event) const { gst_event_unref(event); }
  void operator()(GstQuery* query) const { gst_query_unref(query); }
  void operator()(GstContext* context) const { gst_context_unref(context); }
  void operator()(GstObject* object) const { gst_object_unref(object); }
  void operator()(GstAggregatorPad* pad) const { gst_object_unref(pad); }
  void operator()(gchar* text) const { g_free(text); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

inline std::string to_string(const GstStructure* structure) {
  return Owned<gchar>(gst_structure_to_string(structure)).get();
}

inline std::string to_string(const GValue* value) {
  if (G_VALUE_HOLDS_STRING(value) && g_value_get_string(value) != nullptr) {
    return g_value_get_string(value);
  }
  const Owned<gchar> text(gst_value_serialize(value));
  return text ? text.get() : "?";
}

}  // namespace keel::gst
