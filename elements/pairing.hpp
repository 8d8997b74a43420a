// Each frame takes the latest operand that does not start after it.
#pragma once

#include "elements/stream.hpp"

namespace keel::gst {

GstSegment segment_of(GstAggregatorPad* pad);

/// When a buffer starts and ends, in running time. An unknown end is the start.
struct Period {
  Period(GstAggregatorPad* pad, GstBuffer* buffer);

  bool is_known = false;
  int64_t start = 0;
  int64_t end = 0;
};

/// Moves the stream on to the frame's operand, from a pad whose next buffer has these caps.
/// Returns false if one that is yet to come may be it.
bool find_operand(Stream& stream, GstAggregatorPad* pad, GstCaps* caps, const Period& frame,
                  bool timeout);

}  // namespace keel::gst
