#include "elements/pairing.hpp"

#include <algorithm>

#include "elements/shell.hpp"

namespace keel::gst {

GstSegment segment_of(GstAggregatorPad* pad) {
  GST_OBJECT_LOCK(pad);
  const GstSegment segment = pad->segment;
  GST_OBJECT_UNLOCK(pad);
  return segment;
}

Period::Period(GstAggregatorPad* pad, GstBuffer* buffer) {
  const GstSegment segment = segment_of(pad);
  if (segment.format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(buffer)) return;
  const auto at = [&](GstClockTime timestamp) {
    guint64 time = 0;
    const int sign = gst_segment_to_running_time_full(&segment, GST_FORMAT_TIME, timestamp, &time);
    return sign * static_cast<int64_t>(time);
  };
  const GstClockTime length =
      GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : 0;
  std::tie(start, end) =
      std::minmax({at(GST_BUFFER_PTS(buffer)), at(GST_BUFFER_PTS(buffer) + length)});
  is_known = true;
}

bool find_operand(Stream& stream, GstAggregatorPad* pad, GstCaps* caps, const Period& frame,
                  bool timeout) {
  // Rounding puts the times of equal moments a little apart.
  constexpr int64_t kSlack = GST_USECOND;
  const Owned<GstBuffer> next(gst_aggregator_pad_peek_buffer(pad));
  if (!next) {
    const bool ended = gst_aggregator_pad_is_eos(pad) != FALSE;
    if (ended && stream.operand() == nullptr)
      fail("the operand's stream ended without a buffer; it must bring at least one");
    return stream.operand() != nullptr && (ended || timeout);
  }
  const Period period(pad, next.get());
  const bool timed = frame.is_known && period.is_known;
  if (timed && period.start > frame.start + kSlack && stream.operand() != nullptr) return true;
  if (!is_gap(next.get()) && next.get() != stream.operand()) {
    stream.hold_operand(Owned<GstBuffer>(gst_buffer_ref(next.get())), caps);
  }
  // An operand that also serves the next frame stays queued, or that frame would wait for another.
  const bool serves_next = timed && period.end > frame.end + kSlack;
  if (!serves_next || stream.operand() == nullptr) gst_aggregator_pad_drop_buffer(pad);
  const bool is_past =
      timed && period.start < frame.start - kSlack && period.end <= frame.start + kSlack;
  return stream.operand() != nullptr && !is_past;
}

}  // namespace keel::gst
