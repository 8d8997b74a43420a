#!/usr/bin/env bash
# A thermal frame made visible, as a PNG on standard output. The first keelnormalize stands in for
# the camera, whose scene spans a few hundred of 65536 counts.
# To watch a stream, end with: videoconvert ! autovideosink
exec gst-launch-1.0 -q videotestsrc num-buffers=1 pattern=zone-plate kx2=20 ky2=20 ! \
  video/x-raw,format=GRAY8,width=640,height=512 ! \
  keelnormalize mean=0 scale=3 shift=29315 ! video/x-raw,format=GRAY16_LE ! \
  keelnormalize preset=contrast ! pngenc ! fdsink
