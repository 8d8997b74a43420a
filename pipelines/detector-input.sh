#!/usr/bin/env bash
# 720p YUY2 to an int8 detector's letterboxed input, on standard output.
exec gst-launch-1.0 -q videotestsrc num-buffers=10 ! video/x-raw,format=YUY2,width=1280,height=720 ! \
  keelnormalize preset=unit out-width=640 out-height=640 fit=letterbox pad-value=114 \
  out-type=int8 out-layout=nhwc out-scale=0.00392157 out-zero-point=-128 ! fdsink
