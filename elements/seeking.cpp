#include "elements/seeking.hpp"

#include "elements/pairing.hpp"

namespace keel::gst {

bool is_flushing_seek(GstEvent* seek) {
  GstSeekFlags flags{};
  gst_event_parse_seek(seek, nullptr, nullptr, &flags, nullptr, nullptr, nullptr, nullptr);
  return (flags & GST_SEEK_FLAG_FLUSH) != 0;
}

bool cannot_seek(GstAggregatorPad* pad) {
  const Owned<GstQuery> query(gst_query_new_seeking(GST_FORMAT_TIME));
  gboolean can = TRUE;
  if (gst_pad_peer_query(GST_PAD(pad), query.get()))
    gst_query_parse_seeking(query.get(), nullptr, &can, nullptr, nullptr);
  return can == FALSE;
}

void excuse_from_seek(GstAggregator* element, GstAggregatorPad* pad, guint32 seek_number,
                      bool has_ended) {
  // The lock keeps the task waiting until the pad is whole again. A task that runs needs no help.
  if (!GST_PAD_STREAM_TRYLOCK(element->srcpad)) return;
  const auto handle = GST_AGGREGATOR_CLASS(g_type_class_peek(GST_TYPE_AGGREGATOR))->sink_event;
  const GstSegment segment = segment_of(pad);
  GstEvent* flush = gst_event_new_flush_stop(TRUE);
  gst_event_set_seqnum(flush, seek_number);
  handle(element, pad, flush);
  if (segment.format != GST_FORMAT_UNDEFINED) {
    GstEvent* same_segment = gst_event_new_segment(&segment);
    gst_event_set_seqnum(same_segment, seek_number);
    handle(element, pad, same_segment);
  }
  if (has_ended) handle(element, pad, gst_event_new_eos());
  GST_PAD_STREAM_UNLOCK(element->srcpad);
}

void resume_after_refused_seek(GstAggregator* element, GstAggregatorPad* pad) {
  const GstSegment segment = segment_of(pad);
  if (segment.format != GST_FORMAT_UNDEFINED) gst_aggregator_update_segment(element, &segment);
  // Activation is the one public way to start the task.
  GstPad* source = element->srcpad;
  if (gst_pad_is_active(source))
    GST_PAD_ACTIVATEMODEFUNC(source)(source, GST_OBJECT(element), GST_PAD_MODE_PUSH, TRUE);
}

}  // namespace keel::gst
