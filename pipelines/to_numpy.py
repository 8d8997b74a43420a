#!/usr/bin/python3
"""From a pipeline to numpy arrays."""

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(
    "videotestsrc num-buffers=3 ! keelnormalize preset=imagenet out-width=224 out-height=224"
    " ! appsink name=sink sync=false"
)
pipeline.set_state(Gst.State.PLAYING)
while sample := pipeline.get_by_name("sink").emit("try-pull-sample", 10 * Gst.SECOND):
    fields, buffer = sample.get_caps().get_structure(0), sample.get_buffer()
    shape = [int(size) for size in reversed(fields.get_string("dimensions").split(":"))]
    data = buffer.extract_dup(0, buffer.get_size())
    tensor = np.frombuffer(data, fields.get_string("types")).reshape(shape)
    print(tensor.shape, tensor.dtype, tensor.mean(axis=(0, 2, 3)))
error = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
pipeline.set_state(Gst.State.NULL)
if error:
    raise SystemExit(error.parse_error()[0].message)
