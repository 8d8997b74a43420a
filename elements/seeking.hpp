// GstAggregator stops its task for a flushing seek, and starts it again only if every pad flushes.
#pragma once

#include <gst/base/gstaggregator.h>

namespace keel::gst {

bool is_flushing_seek(GstEvent* seek);

/// Whether the pad's upstream says so.
bool cannot_seek(GstAggregatorPad* pad);

/// Flushes a pad as a formality, for an operand such as a dark frame that does not seek. The pad
/// keeps its buffers, its segment and its end.
void excuse_from_seek(GstAggregator* element, GstAggregatorPad* pad, guint32 seek_number,
                      bool has_ended);

/// Goes on with the segment of the pad that sets the pace.
void resume_after_refused_seek(GstAggregator* element, GstAggregatorPad* pad);

}  // namespace keel::gst
