#!/usr/bin/env bash
# 1080p NV12 to a classifier's float32 input, on standard output. The caps stand for the model.
# For a camera, put v4l2src in place of videotestsrc.
exec gst-launch-1.0 -q videotestsrc num-buffers=10 ! video/x-raw,format=NV12,width=1920,height=1080 ! \
  keelnormalize preset=imagenet fit=crop crop-fraction=0.875 filter=antialias ! \
  other/tensors,types=float32,dimensions=224:224:3:1 ! fdsink
