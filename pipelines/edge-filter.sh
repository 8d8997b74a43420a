#!/usr/bin/env bash
# Sobel's edges, across plus down, as a PNG on standard output.
sobel=(keeldepthwise border=replicate activation=abs)
exec gst-launch-1.0 -q videotestsrc num-buffers=1 pattern=checkers-8 ! \
  video/x-raw,format=RGB,width=320,height=240 ! tee name=frame \
  frame. ! queue ! "${sobel[@]}" weights=-1,0,1,-2,0,2,-1,0,1 ! keelarith name=sum op=add ! pngenc ! fdsink \
  frame. ! queue ! "${sobel[@]}" weights=-1,-2,-1,0,0,0,1,2,1 ! sum.operand
