#include "elements/shell.hpp"

#include "elements/arrays.hpp"
#include "elements/caps_query.hpp"

namespace keel::gst {
namespace {

const Property kCommonProperties[] = {
    {"backend", Property::Choice{"GstKeelBackend", kBackendNames}, "Where the kernels run"},
    {"device-id", 0, "The GPU of the hip backend (default: the input's, or else 0)"},
    {"n-threads", 0, "Upper limit on threads; 0 is the core count"},
    {"in-layout", Property::Text{}, "Names of the input's axes, such as nchw (default: from caps)"},
    {"in-scale", 1.0, "Scale of integer input (default: from caps)"},
    {"in-zero-point", 0, "Zero point of integer input (default: from caps)"},
    {"in-bits", 0, "Significant bits of GRAY16 or uint16 input; 0 is all of them"},
    {"out-type", Property::Choice{"GstKeelType", out_type_names()}, "Type of the output"},
    {"out-layout", Property::Text{}, "Order of the output's axes (default: from downstream)"},
    {"out-scale", 1.0, "Scale of integer output (default: from downstream)"},
    {"out-zero-point", 0, "Zero point of integer output (default: from downstream)"},
};

GstDebugCategory* category_of(const ElementKind& kind) {
  GstDebugCategory* category = nullptr;
  GST_DEBUG_CATEGORY_INIT(category, kind.name, 0, kind.title);
  return category;
}

}  // namespace

void Shell::post_error(const char* cause) const noexcept {
  // Paths and caps may hold any bytes, and a GError's text must be UTF-8.
  const Owned<gchar> text(g_utf8_make_valid(cause, -1));
  const Owned<gchar> own_name(gst_element_get_name(element_));
  gst_element_message_full(element_, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                           g_strdup_printf("%s: %s", own_name.get(), text.get()), nullptr, __FILE__,
                           kind_.name, __LINE__);
}

void Shell::set_property(GParamSpec* spec, const GValue* value) noexcept {
  guard(false, [&] { return settings_.set(spec, value), true; });
}

void Shell::get_property(GParamSpec* spec, GValue* value) const noexcept {
  if ((spec->flags & G_PARAM_WRITABLE) == 0) return g_value_set_string(value, active_backend_);
  settings_.get(spec, value);
}

void Shell::publish_properties() noexcept {
  guard(false, [&] { return settings_.publish(), true; });
}

void Shell::announce_backend() {
  const auto backend = stream().backend();
  if (!backend || active_backend_.load() == name(*backend)) return;
  active_backend_ = name(*backend);
  GST_CAT_INFO_OBJECT(category_of(kind_), element_, "backend %s", name(*backend));
  g_object_notify(G_OBJECT(element_), "active-backend");
}

Owned<GstCaps> Shell::negotiate(GstPad* source, const GstCaps* allowed) {
  const Owned<GstCaps> peer(gst_pad_peer_query_caps(source, nullptr));
  const Owned<GstCaps> own(gst_pad_get_pad_template_caps(source));
  const Owned<GstCaps> both(allowed != nullptr ? gst_caps_copy(allowed)
                                               : gst_caps_intersect_full(peer.get(), own.get(),
                                                                         GST_CAPS_INTERSECT_FIRST));
  if (gst_caps_is_empty(both.get()))
    fail(
        "downstream takes no tensors, nor video that Keel makes; link it to one that does, or put "
        "videoconvert after it");
  Owned<GstCaps> caps = stream().negotiate(both.get(), peer.get());
  GST_CAT_DEBUG_OBJECT(category_of(kind_), element_, "output %" GST_PTR_FORMAT, caps.get());
  announce_backend();
  return caps;
}

Owned<GstBuffer> Shell::next(const GstSegment& segment) {
  Owned<GstBuffer> buffer = stream().next();
  const auto statistics = stream().statistics();
  if (!statistics) return buffer;
  Owned<GstStructure> fields(gst_structure_new("keel-stats", "running-time", G_TYPE_UINT64,
                                               running_time(segment, GST_BUFFER_PTS(buffer.get())),
                                               nullptr));
  set_array(fields.get(), "shape", statistics->shape);
  set_array(fields.get(), "mean", statistics->mean);
  if (!statistics->std.empty()) set_array(fields.get(), "std", statistics->std);
  if (!statistics->variance.empty()) set_array(fields.get(), "variance", statistics->variance);
  gst_element_post_message(element_,
                           gst_message_new_element(GST_OBJECT(element_), fields.release()));
  return buffer;
}

void describe_class(GstElementClass* element_class, const ElementKind& kind, GType pad_type) {
  category_of(kind);
  GObjectClass* object = G_OBJECT_CLASS(element_class);
  g_object_class_install_property(
      object, 1,
      g_param_spec_string("active-backend", "active-backend", "The backend that negotiation chose",
                          nullptr,
                          static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)));
  install(object, kCommonProperties, 2);
  install(object, kind.properties, 2 + std::size(kCommonProperties));

  const char* role = kind.writes_npy  ? "Codec/Encoder/Tensor"
                     : kind.reads_npy ? "Codec/Decoder/Tensor"
                                      : "Filter/Converter/Video/Tensor";
  gst_element_class_set_static_metadata(element_class, kind.title, role, kind.description,
                                        "The Keel maintainers");
  for (const GstPadDirection pad : {GST_PAD_SINK, GST_PAD_SRC}) {
    gst_element_class_add_pad_template(
        element_class,
        gst_pad_template_new_with_gtype(pad == GST_PAD_SINK ? "sink" : "src", pad, GST_PAD_ALWAYS,
                                        template_caps(kind, pad).get(), pad_type));
  }
}

GstClockTime running_time(const GstSegment& segment, GstClockTime timestamp) {
  if (segment.format != GST_FORMAT_TIME) return GST_CLOCK_TIME_NONE;
  return gst_segment_to_running_time(&segment, GST_FORMAT_TIME, timestamp);
}

bool is_gap(GstBuffer* buffer) {
  return GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(buffer) == 0;
}

void push_gap(GstPad* source, GstBuffer* buffer) {
  const GstClockTime start = GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : 0;
  gst_pad_push_event(source, gst_event_new_gap(start, GST_BUFFER_DURATION(buffer)));
}

void offer_metas(GstQuery* allocation) {
  gst_query_add_allocation_meta(allocation, GST_VIDEO_META_API_TYPE, nullptr);
  gst_query_add_allocation_meta(allocation, GST_VIDEO_CROP_META_API_TYPE, nullptr);
}

}  // namespace keel::gst
