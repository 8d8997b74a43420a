// The GObject around a Stream. No exception leaves this file.
#include "elements/transform.hpp"

#include <gst/base/gstbasetransform.h>

#include <atomic>

#include "elements/arrays.hpp"
#include "elements/caps_query.hpp"
#include "elements/stream.hpp"

namespace keel::gst {
namespace {

const Property kCommonProperties[] = {
    {"backend", Property::Choice{"GstKeelBackend", kBackendNames}, "Where the kernels run"},
    {"n-threads", 0, "Upper limit on threads; 0 is the core count"},
    {"post-messages", false, "Post a keel-stats message for each frame"},
    {"in-layout", Property::Text{}, "Names of the input's axes, such as nchw (default: from caps)"},
    {"in-scale", 1.0, "Scale of integer input (default: from caps)"},
    {"in-zero-point", 0, "Zero point of integer input (default: from caps)"},
    {"in-bits", 0, "Significant bits of GRAY16 or uint16 input; 0 is all of them"},
    {"out-type", Property::Choice{"GstKeelType", out_type_names()}, "Type of the output"},
    {"out-layout", Property::Text{}, "Order of the output's axes (default: from downstream)"},
    {"out-scale", 1.0, "Scale of integer output (default: from downstream)"},
    {"out-zero-point", 0, "Zero point of integer output (default: from downstream)"},
};

constexpr guint kActiveBackendId = 1;

struct State {
  SharedSettings settings;
  std::optional<Stream> stream;
  std::atomic<const char*> active_backend = nullptr;
};

struct GstKeelTransform {
  GstBaseTransform parent;
  State* state;
};

struct GstKeelTransformClass {
  GstBaseTransformClass parent;
  const ElementKind* kind;
  GstDebugCategory* category;
};

GstBaseTransformClass* base_class = nullptr;

State& state_of(gpointer element) { return *static_cast<GstKeelTransform*>(element)->state; }

const GstKeelTransformClass& class_of(gpointer element) {
  return *reinterpret_cast<GstKeelTransformClass*>(G_OBJECT_GET_CLASS(element));
}

/// The negotiated state, which lasts until the element stops.
Stream& stream_of(gpointer element) {
  State& state = state_of(element);
  return state.stream ? *state.stream
                      : state.stream.emplace(*class_of(element).kind, state.settings);
}

void post_error(gpointer element, const char* cause) {
  // Paths and caps may hold any bytes, and a GError's text must be UTF-8.
  const Owned<gchar> text(g_utf8_make_valid(cause, -1));
  const Owned<gchar> own_name(gst_element_get_name(element));
  gst_element_message_full(GST_ELEMENT(element), GST_MESSAGE_ERROR, GST_STREAM_ERROR,
                           GST_STREAM_ERROR_FORMAT,
                           g_strdup_printf("%s: %s", own_name.get(), text.get()), nullptr, __FILE__,
                           class_of(element).kind->name, __LINE__);
}

/// Returns what the body does or, once its exception is on the bus, `failure`.
template <class Result, class Body>
Result guard(gpointer element, Result failure, const Body& body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    post_error(element, "there is not enough memory for this frame and these properties");
  } catch (const std::exception& error) {
    post_error(element, error.what());
  }
  return failure;
}

template <class Body>
GstCaps* guard_caps(gpointer element, const Body& body) noexcept {
  GstCaps* caps = guard<GstCaps*>(element, nullptr, body);
  return caps != nullptr ? caps : gst_caps_new_empty();
}

void set_property(GObject* object, guint /*id*/, const GValue* value, GParamSpec* spec) {
  guard(object, false, [&] { return state_of(object).settings.set(spec, value), true; });
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec* spec) {
  if (id == kActiveBackendId) return g_value_set_string(value, state_of(object).active_backend);
  state_of(object).settings.get(spec, value);
}

/// GObject calls this once for all that a g_object_set has changed.
void dispatch_properties_changed(GObject* object, guint count, GParamSpec** specs) {
  if (count > 1 || (specs[0]->flags & G_PARAM_WRITABLE) != 0) {
    guard(object, false, [&] { return state_of(object).settings.publish(), true; });
  }
  G_OBJECT_CLASS(base_class)->dispatch_properties_changed(object, count, specs);
}

void announce_backend(GstBaseTransform* element) {
  const auto backend = stream_of(element).backend();
  if (!backend ||
      g_strcmp0(state_of(element).active_backend.exchange(name(*backend)), name(*backend)) == 0)
    return;
  GST_CAT_INFO_OBJECT(class_of(element).category, element, "backend %s", name(*backend));
  g_object_notify(G_OBJECT(element), "active-backend");
}

GstCaps* transform_caps(GstBaseTransform* element, GstPadDirection pad, GstCaps* caps,
                        GstCaps* filter) {
  return guard_caps(element, [&] {
    const Owned<GstCaps> other(
        gst_pad_get_pad_template_caps(pad == GST_PAD_SINK ? element->srcpad : element->sinkpad));
    Owned<GstCaps> result = state_of(element).settings.snapshot()->is_on("passthrough")
                                ? Owned<GstCaps>(gst_caps_ref(caps))
                                : caps_across(*class_of(element).kind, pad, caps, other.get());
    if (filter == nullptr) return result.release();
    return gst_caps_intersect_full(filter, result.get(), GST_CAPS_INTERSECT_FIRST);
  });
}

GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection /*pad*/, GstCaps* caps,
                     GstCaps* downstream) {
  return guard_caps(element, [&] {
    Stream& stream = stream_of(element);
    Owned<GstCaps> result = stream.negotiate(caps, Owned<GstCaps>(downstream));
    GST_CAT_DEBUG_OBJECT(class_of(element).category, element, "output %" GST_PTR_FORMAT,
                         result.get());
    gst_base_transform_set_passthrough(element, stream.passes_through());
    announce_backend(element);
    return result.release();
  });
}

gboolean propose_allocation(GstBaseTransform* element, GstQuery* decided, GstQuery* query) {
  if (gst_base_transform_is_passthrough(element))
    return base_class->propose_allocation(element, decided, query);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
  return TRUE;
}

/// The stream has a pool of its own, so downstream's is not taken.
gboolean decide_allocation(GstBaseTransform* /*element*/, GstQuery* query) {
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
  return TRUE;
}

gboolean transform_meta(GstBaseTransform* element, GstBuffer* output, GstMeta* meta,
                        GstBuffer* input) {
  if (is_geometry_meta(meta)) return !stream_of(element).is_video();
  return base_class->transform_meta(element, output, meta, input);
}

void push_gap(GstBaseTransform* element, GstBuffer* buffer) {
  const GstClockTime start = GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : 0;
  gst_pad_push_event(element->srcpad, gst_event_new_gap(start, GST_BUFFER_DURATION(buffer)));
}

void sync_controls(GstBaseTransform* element, GstBuffer* buffer) {
  if (element->segment.format != GST_FORMAT_TIME ||
      !gst_object_has_active_control_bindings(GST_OBJECT(element)))
    return;
  const GstClockTime time =
      gst_segment_to_stream_time(&element->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  if (GST_CLOCK_TIME_IS_VALID(time)) gst_object_sync_values(GST_OBJECT(element), time);
}

GstFlowReturn submit_input_buffer(GstBaseTransform* element, gboolean discont, GstBuffer* given) {
  Owned<GstBuffer> buffer(given);
  if (GST_BUFFER_FLAG_IS_SET(given, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(given) == 0) {
    push_gap(element, given);
    return GST_FLOW_OK;
  }
  sync_controls(element, given);
  return guard(element, GST_FLOW_ERROR, [&] {
    Stream& stream = stream_of(element);
    const bool passed_through = stream.passes_through();
    if (stream.accept(std::move(buffer), gst_pad_needs_reconfigure(element->srcpad))) {
      gst_base_transform_reconfigure_src(element);
    }
    if (stream.passes_through() != passed_through) gst_base_transform_reconfigure_sink(element);
    announce_backend(element);
    // The base class renegotiates, and drops late frames.
    const GstFlowReturn flow =
        base_class->submit_input_buffer(element, discont, gst_buffer_ref(given));
    gst_clear_buffer(&element->queued_buf);
    if (flow == GST_FLOW_OK && stream.begin() == 0) push_gap(element, given);
    if (!stream.has_next()) stream.release_frame();
    return flow;
  });
}

void post_statistics(GstBaseTransform* element, const Statistics& statistics, GstBuffer* buffer) {
  const GstClockTime time =
      element->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_running_time(&element->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
          : GST_CLOCK_TIME_NONE;
  GstStructure* fields =
      gst_structure_new("keel-stats", "running-time", G_TYPE_UINT64, time, nullptr);
  set_array(fields, "shape", statistics.shape);
  set_array(fields, "mean", statistics.mean);
  if (!statistics.std.empty()) set_array(fields, "std", statistics.std);
  if (!statistics.variance.empty()) set_array(fields, "variance", statistics.variance);
  gst_element_post_message(GST_ELEMENT(element),
                           gst_message_new_element(GST_OBJECT(element), fields));
}

GstFlowReturn generate_output(GstBaseTransform* element, GstBuffer** output) {
  *output = nullptr;
  return guard(element, GST_FLOW_ERROR, [&] {
    Stream& stream = stream_of(element);
    if (!stream.has_next()) return GST_FLOW_OK;
    const bool first = stream.is_at_first_part();
    Owned<GstBuffer> buffer = stream.next();
    if (const auto statistics = stream.statistics())
      post_statistics(element, *statistics, stream.input_buffer());
    if (stream.passes_through()) {
      *output = stream.release_frame().release();
      return GST_FLOW_OK;
    }
    base_class->copy_metadata(element, stream.input_buffer(), buffer.get());
    GST_BUFFER_FLAG_UNSET(buffer.get(),
                          GST_BUFFER_FLAG_GAP | (first ? 0 : GST_BUFFER_FLAG_DISCONT));
    if (!stream.has_next()) stream.release_frame();
    *output = buffer.release();
    return GST_FLOW_OK;
  });
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) stream_of(element).flush();
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) stream_of(element).release_frame();
  return base_class->sink_event(element, event);
}

gboolean stop(GstBaseTransform* element) {
  state_of(element).stream.reset();
  return TRUE;
}

void finalize(GObject* object) {
  delete &state_of(object);
  G_OBJECT_CLASS(base_class)->finalize(object);
}

void init_instance(GTypeInstance* instance, gpointer /*element_class*/) {
  reinterpret_cast<GstKeelTransform*>(instance)->state = new State;
}

void init_class(gpointer element_class, gpointer data) {
  const auto& kind = *static_cast<const ElementKind*>(data);
  auto* own = static_cast<GstKeelTransformClass*>(element_class);
  base_class = GST_BASE_TRANSFORM_CLASS(g_type_class_peek_parent(element_class));
  own->kind = &kind;
  GST_DEBUG_CATEGORY_INIT(own->category, kind.name, 0, kind.title);

  GObjectClass* object = G_OBJECT_CLASS(element_class);
  object->set_property = set_property;
  object->get_property = get_property;
  object->dispatch_properties_changed = dispatch_properties_changed;
  object->finalize = finalize;
  g_object_class_install_property(
      object, kActiveBackendId,
      g_param_spec_string("active-backend", "active-backend", "The backend that negotiation chose",
                          nullptr,
                          static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)));
  install(object, kCommonProperties, kActiveBackendId + 1);
  install(object, kind.properties, kActiveBackendId + 1 + std::size(kCommonProperties));

  GstElementClass* element = GST_ELEMENT_CLASS(element_class);
  gst_element_class_set_static_metadata(element, kind.title, "Filter/Converter/Video/Tensor",
                                        kind.description, "The Keel maintainers");
  for (const GstPadDirection pad : {GST_PAD_SINK, GST_PAD_SRC}) {
    gst_element_class_add_pad_template(
        element, gst_pad_template_new(pad == GST_PAD_SINK ? "sink" : "src", pad, GST_PAD_ALWAYS,
                                      template_caps(kind, pad).get()));
  }

  GstBaseTransformClass& transform = own->parent;
  transform.transform_caps = transform_caps;
  transform.fixate_caps = fixate_caps;
  transform.propose_allocation = propose_allocation;
  transform.decide_allocation = decide_allocation;
  transform.transform_meta = transform_meta;
  transform.submit_input_buffer = submit_input_buffer;
  transform.generate_output = generate_output;
  transform.sink_event = sink_event;
  transform.stop = stop;
  // Never called, but without one the base class would always pass through.
  transform.transform = [](GstBaseTransform*, GstBuffer*, GstBuffer*) {
    return GST_FLOW_NOT_SUPPORTED;
  };
}

}  // namespace

bool register_transform(GstPlugin* plugin, const ElementKind& kind) {
  GTypeInfo info{};
  info.class_size = sizeof(GstKeelTransformClass);
  info.class_init = init_class;
  info.class_data = &kind;
  info.instance_size = sizeof(GstKeelTransform);
  info.instance_init = init_instance;
  const GType type = g_type_register_static(GST_TYPE_BASE_TRANSFORM, kind.type_name, &info, {});
  return gst_element_register(plugin, kind.name, GST_RANK_NONE, type) != FALSE;
}

}  // namespace keel::gst
