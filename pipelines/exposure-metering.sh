#!/usr/bin/env bash
# Prints the mean R, G and B of 4x3 zones of each frame, while the frames go on untouched.
set -o pipefail
gst-launch-1.0 -m videotestsrc num-buffers=10 ! video/x-raw,format=NV12,width=1920,height=1080 ! \
  keelmean zones=4x3 passthrough=true ! fakesink | grep -o 'keel-stats.*'
