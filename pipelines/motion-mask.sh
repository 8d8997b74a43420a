#!/usr/bin/env bash
# What differs from a background, as ten GRAY8 masks on standard output. One frame of the empty
# scene serves the whole stream. To watch, end with: videoconvert ! autovideosink
gray="video/x-raw,format=GRAY8,width=320,height=240"
exec gst-launch-1.0 -q videotestsrc num-buffers=10 pattern=ball ! "$gray" ! \
  keelarith name=difference op=absdiff ! keelarith op=greater operand=25 ! fdsink \
  videotestsrc num-buffers=1 pattern=black ! "$gray" ! difference.operand
