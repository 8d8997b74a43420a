// The GstAggregator around a Stream. The sink pad sets the pace. While no operand can come, frames
// bypass the base class's thread.
#include <gst/base/gstaggregator.h>

#include "elements/caps_query.hpp"
#include "elements/pairing.hpp"
#include "elements/seeking.hpp"
#include "elements/shell.hpp"

namespace keel::gst {
namespace {

/// What the sink pad's queue was last given.
enum class Queued { event, frame, nothing };

struct Aggregator {
  using ParentClass = GstAggregatorClass;

  struct State {
    GstAggregatorPad* sink = nullptr;
    GstPadChainFunction base_chain = nullptr;
    /// The operand pad's caps, as of the head of its queue.
    Owned<GstCaps> operand_caps;
    bool renegotiates = true;
    // Other threads touch these.
    std::atomic<Queued> queued = Queued::event;
    std::atomic<bool> has_ended = false;
    std::atomic<bool> has_operand = false;
    std::atomic<bool> operand_has_ended = false;
    std::atomic<bool> operand_is_stale = false;
    std::atomic<guint32> sink_flush = 0;
    std::atomic<guint32> operand_flush = 0;
  };

  static void init_class(ParentClass& own, const ElementKind& kind);
  void init(GstElementClass* own);

  GstAggregator parent;
  Shell* shell;
  State state;
};

using Self = ShellType<Aggregator>;

/// A query that is answered once all that was queued before it is done.
constexpr auto kTurnQuery = static_cast<GstQueryType>(
    int{GST_QUERY_CUSTOM} | int{GST_QUERY_TYPE_DOWNSTREAM} | int{GST_QUERY_TYPE_SERIALIZED});

Aggregator::State& state_of(GstAggregator* element) {
  return reinterpret_cast<Aggregator*>(element)->state;
}

Owned<GstAggregatorPad> operand_pad(GstAggregator* element) {
  return Owned<GstAggregatorPad>(
      GST_AGGREGATOR_PAD(gst_element_get_static_pad(GST_ELEMENT(element), "operand")));
}

/// Nothing needs an operand any more, so nothing may wait for one.
void end(GstAggregator* element) {
  state_of(element).has_ended = true;
  if (const auto pad = operand_pad(element))
    Self::base->sink_event(element, pad.get(), gst_event_new_eos());
}

void set_source_caps(GstAggregator* element) {
  const Owned<GstCaps> caps = Self::shell_of(element).negotiate(element->srcpad);
  // The base class starts the stream with its first caps, under a lock that only its thread gets.
  if (gst_pad_has_current_caps(element->srcpad)) {
    gst_pad_set_caps(element->srcpad, caps.get());
  } else {
    gst_aggregator_set_src_caps(element, caps.get());
  }
  state_of(element).renegotiates = false;
}

void pass_gap(GstAggregator* element, GstBuffer* gap) {
  if (!gst_pad_has_current_caps(element->srcpad)) set_source_caps(element);
  // The base class sends the segment only before a buffer.
  gst_pad_push_event(element->srcpad,
                     gst_event_new_segment(&GST_AGGREGATOR_PAD(element->srcpad)->segment));
  push_gap(element->srcpad, gap);
}

/// For a frame whose operand the stream holds.
GstFlowReturn push_output(GstAggregator* element, Owned<GstBuffer> frame) {
  if (is_gap(frame.get())) return pass_gap(element, frame.get()), GST_FLOW_OK;
  Shell& shell = Self::shell_of(element);
  Stream& stream = shell.stream();
  const bool renegotiates = state_of(element).renegotiates;
  if (stream.accept(std::move(frame), renegotiates) || renegotiates) set_source_caps(element);
  shell.announce_backend();
  stream.begin();
  Owned<GstBuffer> output = shell.next({});
  stream.release_frame();
  const GstFlowReturn flow = gst_aggregator_finish_buffer(element, output.release());
  if (flow == GST_FLOW_EOS) end(element);
  return flow;
}

GstFlowReturn aggregate(GstAggregator* element, gboolean timeout) {
  Shell& shell = Self::shell_of(element);
  return shell.guard(GST_FLOW_ERROR, [&] {
    Aggregator::State& state = state_of(element);
    Stream& stream = shell.stream();
    Owned<GstBuffer> buffer(gst_aggregator_pad_peek_buffer(state.sink));
    const auto pad = operand_pad(element);
    if (state.has_ended) {
      while (pad && gst_aggregator_pad_drop_buffer(pad.get())) {
      }
      if (buffer) return gst_aggregator_pad_drop_buffer(state.sink), GST_FLOW_OK;
    }
    if (!buffer) return gst_aggregator_pad_is_eos(state.sink) ? GST_FLOW_EOS : GST_FLOW_OK;
    if (state.operand_is_stale.exchange(false) || !pad) stream.drop_operand();
    const bool waits = pad && !find_operand(stream, pad.get(), state.operand_caps.get(),
                                            Period(state.sink, buffer.get()), timeout);
    state.has_operand = stream.operand() != nullptr;
    if (waits) return GST_FLOW_OK;
    gst_aggregator_pad_drop_buffer(state.sink);
    const GstFlowReturn flow = push_output(element, std::move(buffer));
    // Upstream learns of it with its next buffer, and then ends the stream.
    return flow == GST_FLOW_EOS ? GST_FLOW_OK : flow;
  });
}

/// Whether the next frame can be made on the thread that brings it. If so, the queue is empty.
bool can_bypass(GstAggregator* element) {
  Aggregator::State& state = state_of(element);
  const Queued last = state.queued.exchange(Queued::frame);
  const auto pad = operand_pad(element);
  const bool is_settled =
      pad ? state.has_operand && state.operand_has_ended && gst_aggregator_pad_is_eos(pad.get())
          : !state.has_operand;
  // The base class acts on events and on a reconfiguration only when a frame follows them.
  if (last == Queued::event || !is_settled || gst_pad_needs_reconfigure(element->srcpad))
    return false;
  if (last == Queued::frame) {
    const Owned<GstQuery> in_turn(
        gst_query_new_custom(kTurnQuery, gst_structure_new_empty("keel-turn")));
    if (!gst_pad_query(GST_PAD(state.sink), in_turn.get()) || state.has_ended) return false;
  }
  Queued unchanged = Queued::frame;
  return state.queued.compare_exchange_strong(unchanged, Queued::nothing);
}

GstFlowReturn bypass(GstAggregator* element, Owned<GstBuffer> frame) {
  const GstFlowReturn flow = Self::shell_of(element).guard(
      GST_FLOW_ERROR, [&] { return push_output(element, std::move(frame)); });
  // The flush may be that of a seek which is then refused. The base class answers the next frame.
  if (flow == GST_FLOW_FLUSHING) state_of(element).queued = Queued::event;
  return flow == GST_FLOW_FLUSHING ? GST_FLOW_OK : flow;
}

/// After the end, GStreamer 1.28 would let upstream wait for ever, and not tell it. An operand is
/// only dropped, since a tee would stop its other branches at a refusal.
GstFlowReturn chain(GstPad* pad, GstObject* parent, GstBuffer* given) {
  Owned<GstBuffer> buffer(given);
  auto* element = GST_AGGREGATOR_CAST(parent);
  const Aggregator::State& state = state_of(element);
  if (pad == GST_PAD(state.sink) && !state.has_ended && can_bypass(element))
    return bypass(element, std::move(buffer));
  const GstFlowReturn flow =
      state.has_ended ? GST_FLOW_EOS : state.base_chain(pad, parent, buffer.release());
  return flow == GST_FLOW_EOS && pad != GST_PAD(state.sink) ? GST_FLOW_OK : flow;
}

GstAggregatorPad* make_pad(GstAggregator* element, GstPadTemplate* from) {
  auto* pad =
      GST_AGGREGATOR_PAD(g_object_new(GST_TYPE_AGGREGATOR_PAD, "name", from->name_template,
                                      "direction", GST_PAD_SINK, "template", from, nullptr));
  // A mistake in the caps then reaches negotiation, and gets a message.
  GST_PAD_SET_ACCEPT_TEMPLATE(pad);
  if (state_of(element).sink == nullptr) state_of(element).base_chain = GST_PAD_CHAINFUNC(pad);
  gst_pad_set_chain_function(GST_PAD(pad), chain);
  return pad;
}

/// When a live pipeline stops waiting for a newer operand. It waits for the first without end.
GstClockTime get_next_time(GstAggregator* element) {
  const Aggregator::State& state = state_of(element);
  const Owned<GstBuffer> buffer(gst_aggregator_pad_peek_buffer(state.sink));
  if (!buffer || !state.has_operand) return GST_CLOCK_TIME_NONE;
  const Period period(state.sink, buffer.get());
  return period.is_known ? std::max<int64_t>(period.start, 0) : GST_CLOCK_TIME_NONE;
}

GstFlowReturn sink_event_pre_queue(GstAggregator* element, GstAggregatorPad* pad, GstEvent* event) {
  Aggregator::State& state = state_of(element);
  const GstEventType type = GST_EVENT_TYPE(event);
  state.queued = Queued::event;
  if (pad == state.sink) {
    if (type == GST_EVENT_STREAM_START) state.has_ended = false;
  } else if (type == GST_EVENT_STREAM_START || type == GST_EVENT_SEGMENT || type == GST_EVENT_EOS) {
    state.operand_has_ended = type == GST_EVENT_EOS;
  }
  return Self::base->sink_event_pre_queue(element, pad, event);
}

gboolean sink_event(GstAggregator* element, GstAggregatorPad* pad, GstEvent* event) {
  Shell& shell = Self::shell_of(element);
  Aggregator::State& state = state_of(element);
  const bool is_operand = pad != state.sink;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    const Owned<GstEvent> owner(event);
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    if (is_operand) return state.operand_caps.reset(gst_caps_ref(caps)), TRUE;
    state.renegotiates = true;
    return shell.guard<gboolean>(FALSE, [&] { return shell.stream().set_input(caps), TRUE; });
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT && !is_operand) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event, &segment);
    gst_aggregator_update_segment(element, segment);
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS && !is_operand) end(element);
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    state.has_ended = false;
    (is_operand ? state.operand_flush : state.sink_flush) = gst_event_get_seqnum(event);
    if (is_operand) state.has_operand = false, state.operand_is_stale = true;
  }
  return Self::base->sink_event(element, pad, event);
}

gboolean src_event(GstAggregator* element, GstEvent* event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK) return Self::base->src_event(element, event);
  Aggregator::State& state = state_of(element);
  const auto pad = operand_pad(element);
  // The base class flushes downstream before it asks, which loses frames if the answer is no.
  if (!pad) return gst_pad_push_event(GST_PAD(state.sink), event);
  if (cannot_seek(state.sink)) return gst_event_unref(event), FALSE;

  const bool flushes = is_flushing_seek(event);
  const guint32 number = gst_event_get_seqnum(event);
  const gboolean handled = Self::base->src_event(element, event);
  if (!flushes) return handled;
  if (!handled) return resume_after_refused_seek(element, state.sink), state.sink_flush == number;
  if (state.operand_flush.exchange(number) != number)
    excuse_from_seek(element, pad.get(), number, state.operand_has_ended);
  return TRUE;
}

/// Answers a caps query on one of the pads of the main stream, from the peer of the other.
gboolean answer_caps(GstAggregator* element, GstPad* pad, GstPad* other, GstQuery* query) {
  Shell& shell = Self::shell_of(element);
  return shell.guard<gboolean>(FALSE, [&] {
    GstCaps* filter = nullptr;
    gst_query_parse_caps(query, &filter);
    const Owned<GstCaps> peer(other != nullptr ? gst_pad_peer_query_caps(other, nullptr)
                                               : gst_caps_new_any());
    gst_query_set_caps_result(query,
                              filtered(caps_across(shell.kind(), peer.get(), pad), filter).get());
    return TRUE;
  });
}

/// The answer is always the same, so upstream need not wait for the queue.
gboolean sink_query_pre_queue(GstAggregator* element, GstAggregatorPad* pad, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) return offer_metas(query), TRUE;
  return Self::base->sink_query_pre_queue(element, pad, query);
}

gboolean sink_query(GstAggregator* element, GstAggregatorPad* pad, GstQuery* query) {
  if (GST_QUERY_TYPE(query) == kTurnQuery) return TRUE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS) return Self::base->sink_query(element, pad, query);
  return answer_caps(element, GST_PAD(pad),
                     pad == state_of(element).sink ? element->srcpad : nullptr, query);
}

gboolean src_query(GstAggregator* element, GstQuery* query) {
  GstPad* sink = GST_PAD(state_of(element).sink);
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS)
    return answer_caps(element, element->srcpad, sink, query);
  // The output is the main stream's, in all but its latency.
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) return Self::base->src_query(element, query);
  return gst_pad_peer_query(sink, query);
}

gboolean stop(GstAggregator* element) {
  Self::shell_of(element).stop();
  Aggregator::State& state = state_of(element);
  state.operand_caps.reset();
  state.renegotiates = true;
  state.queued = Queued::event;
  state.has_operand = state.has_ended = state.operand_has_ended = false;
  return TRUE;
}

void Aggregator::init_class(ParentClass& own, const ElementKind& kind) {
  describe_class(&own.parent_class, kind, GST_TYPE_AGGREGATOR_PAD);
  gst_element_class_add_pad_template(
      &own.parent_class, gst_pad_template_new_with_gtype("operand", GST_PAD_SINK, GST_PAD_REQUEST,
                                                         template_caps(kind, GST_PAD_SINK).get(),
                                                         GST_TYPE_AGGREGATOR_PAD));
  own.create_new_pad = [](GstAggregator* element, GstPadTemplate* from, const gchar*,
                          const GstCaps*) {
    return operand_pad(element) ? nullptr : make_pad(element, from);
  };
  // Caps depend on the frame and its operand, so they are chosen when both are at hand.
  own.negotiate = [](GstAggregator* element) -> gboolean {
    return state_of(element).renegotiates = true;
  };
  own.aggregate = aggregate;
  own.get_next_time = get_next_time;
  own.sink_event_pre_queue = sink_event_pre_queue;
  own.sink_event = sink_event;
  own.src_event = src_event;
  own.sink_query_pre_queue = sink_query_pre_queue;
  own.sink_query = sink_query;
  own.src_query = src_query;
  own.stop = stop;
}

void Aggregator::init(GstElementClass* own) {
  state.sink = make_pad(&parent, gst_element_class_get_pad_template(own, "sink"));
  gst_element_add_pad(GST_ELEMENT(&parent), GST_PAD(state.sink));
}

}  // namespace

bool register_aggregator(GstPlugin* plugin, const ElementKind& kind) {
  return Self::add(plugin, kind, GST_TYPE_AGGREGATOR);
}

}  // namespace keel::gst
