// A classifier's input behind a detector: one batch item for each region of a frame.
#include <gst/video/video.h>

#include "application.hpp"

namespace {

/// Stands in for a detector, which attaches its boxes in the same way.
void detect(GstPadProbeInfo* info) {
  GstBuffer* frame = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  GST_PAD_PROBE_INFO_DATA(info) = frame;
  for (guint box = 0; box <= GST_BUFFER_OFFSET(frame); ++box) {
    gst_buffer_add_video_region_of_interest_meta(frame, "face", 300 * box, 200, 180, 240)->id =
        static_cast<gint>(box);
  }
}

/// The meta says which items are real, and where each came from.
void classify(GstPadProbeInfo* info) {
  GstBuffer* batch = GST_PAD_PROBE_INFO_BUFFER(info);
  gchar* text = gst_structure_to_string(
      gst_custom_meta_get_structure(gst_buffer_get_custom_meta(batch, "GstKeelGeometryMeta")));
  std::cout << gst_buffer_get_size(batch) << " bytes: " << text << '\n';
  g_free(text);
}

}  // namespace

int main() {
  return example::run([] {
    const example::Pipeline pipeline(
        "videotestsrc num-buffers=3 ! video/x-raw,format=NV12,width=1280,height=720 ! "
        "keelnormalize name=keel preset=signed roi-meta=true roi-type=face fit=letterbox ! "
        "other/tensors,dimensions=112:112:3:4 ! fakesink");
    pipeline.watch("keel", "sink", detect);
    pipeline.watch("keel", "src", classify);
    pipeline.play();
  });
}
