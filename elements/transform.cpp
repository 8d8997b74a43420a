// The GstBaseTransform around a Stream.
#include <gst/base/gstbasetransform.h>

#include "elements/caps_query.hpp"
#include "elements/shell.hpp"

namespace keel::gst {
namespace {

struct Transform {
  using ParentClass = GstBaseTransformClass;

  static void init_class(ParentClass& own, const ElementKind& kind);
  // Upstream would otherwise be told that downstream's shape and type are wanted of it.
  void init(GstElementClass* /*own*/) { gst_base_transform_set_prefer_passthrough(&parent, FALSE); }

  GstBaseTransform parent;
  Shell* shell;
  std::monostate state;
};

using Self = ShellType<Transform>;

template <class Body>
GstCaps* guard_caps(Shell& shell, const Body& body) noexcept {
  GstCaps* caps = shell.guard<GstCaps*>(nullptr, [&] { return body().release(); });
  return caps != nullptr ? caps : gst_caps_new_empty();
}

GstCaps* transform_caps(GstBaseTransform* element, GstPadDirection pad, GstCaps* caps,
                        GstCaps* filter) {
  Shell& shell = Self::shell_of(element);
  return guard_caps(shell, [&] {
    if (shell.settings().snapshot()->is_on("passthrough"))
      return filtered(Owned<GstCaps>(gst_caps_ref(caps)), filter);
    return filtered(
        caps_across(shell.kind(), caps, pad == GST_PAD_SINK ? element->srcpad : element->sinkpad),
        filter);
  });
}

GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection /*pad*/, GstCaps* caps,
                     GstCaps* downstream) {
  Shell& shell = Self::shell_of(element);
  const Owned<GstCaps> allowed(downstream);
  return guard_caps(shell, [&] {
    shell.stream().set_input(caps);
    Owned<GstCaps> result = shell.negotiate(element->srcpad, allowed.get());
    gst_base_transform_set_passthrough(element, shell.stream().passes_through());
    return result;
  });
}

/// The base class would also work out all outputs, which negotiation then does again.
gboolean accept_caps(GstBaseTransform* element, GstPadDirection pad, GstCaps* caps) {
  const Owned<GstCaps> own(
      gst_pad_get_pad_template_caps(pad == GST_PAD_SINK ? element->sinkpad : element->srcpad));
  return gst_caps_can_intersect(caps, own.get());
}

gboolean propose_allocation(GstBaseTransform* element, GstQuery* decided, GstQuery* query) {
  if (gst_base_transform_is_passthrough(element))
    return Self::base->propose_allocation(element, decided, query);
  offer_metas(query);
  return TRUE;
}

/// The stream has a pool of its own, so downstream's is not taken.
gboolean decide_allocation(GstBaseTransform* /*element*/, GstQuery* query) {
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
  return TRUE;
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
  if (is_gap(given)) {
    push_gap(element->srcpad, given);
    return GST_FLOW_OK;
  }
  sync_controls(element, given);
  Shell& shell = Self::shell_of(element);
  return shell.guard(GST_FLOW_ERROR, [&] {
    Stream& stream = shell.stream();
    const bool passed_through = stream.passes_through();
    if (stream.accept(std::move(buffer), gst_pad_needs_reconfigure(element->srcpad))) {
      gst_base_transform_reconfigure_src(element);
    }
    if (stream.passes_through() != passed_through) gst_base_transform_reconfigure_sink(element);
    shell.announce_backend();
    // The base class renegotiates, and drops late frames.
    const GstFlowReturn flow =
        Self::base->submit_input_buffer(element, discont, gst_buffer_ref(given));
    gst_clear_buffer(&element->queued_buf);
    if (flow == GST_FLOW_OK && stream.begin() == 0) push_gap(element->srcpad, given);
    if (!stream.has_next()) stream.release_frame();
    return flow;
  });
}

GstFlowReturn generate_output(GstBaseTransform* element, GstBuffer** output) {
  *output = nullptr;
  Shell& shell = Self::shell_of(element);
  return shell.guard(GST_FLOW_ERROR, [&] {
    Stream& stream = shell.stream();
    if (!stream.has_next()) return GST_FLOW_OK;
    Owned<GstBuffer> buffer = shell.next(element->segment);
    Owned<GstBuffer> input = stream.has_next() ? nullptr : stream.release_frame();
    *output = (stream.passes_through() ? input : buffer).release();
    return GST_FLOW_OK;
  });
}

gboolean sink_event(GstBaseTransform* element, GstEvent* event) {
  Shell& shell = Self::shell_of(element);
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) shell.stream().flush();
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) shell.stream().release_frame();
  return Self::base->sink_event(element, event);
}

void Transform::init_class(ParentClass& own, const ElementKind& kind) {
  describe_class(&own.parent_class, kind, GST_TYPE_PAD);
  own.transform_caps = transform_caps;
  own.accept_caps = accept_caps;
  own.fixate_caps = fixate_caps;
  own.propose_allocation = propose_allocation;
  own.decide_allocation = decide_allocation;
  own.submit_input_buffer = submit_input_buffer;
  own.generate_output = generate_output;
  own.sink_event = sink_event;
  own.stop = [](GstBaseTransform* element) -> gboolean {
    return Self::shell_of(element).stop(), TRUE;
  };
  // Never called, but without one the base class would always pass through.
  own.transform = [](GstBaseTransform*, GstBuffer*, GstBuffer*) { return GST_FLOW_NOT_SUPPORTED; };
}

}  // namespace

bool register_transform(GstPlugin* plugin, const ElementKind& kind) {
  return Self::add(plugin, kind, GST_TYPE_BASE_TRANSFORM);
}

}  // namespace keel::gst
