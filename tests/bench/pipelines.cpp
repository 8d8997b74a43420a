// Keel's elements, and the pipeline that they replace, each driven through its pads.
#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include "contenders.hpp"
#include "elements/owners.hpp"
#include "keel/message.hpp"

namespace keel::bench {
namespace {

std::string tensor_caps(const View& view) {
  const Shape& shape = view.shape;
  return concat("other/tensors,types=", name(view.type), ",layout=", view.layout,
                ",dimensions=", shape[3], ":", shape[2], ":", shape[1], ":", shape[0]);
}

GstBuffer* wrap(const Memory& memory, int64_t bytes) {
  return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, memory.as(), bytes, 0, bytes,
                                     nullptr, nullptr);
}

std::string input_caps(const Case& work) {
  if (!work.format.empty()) {
    return concat("video/x-raw,format=", work.format, ",width=", work.width(),
                  ",height=", work.height(), ",framerate=30/1,pixel-aspect-ratio=1/1",
                  work.source().yuv ? ",colorimetry=bt601,chroma-site=jpeg" : "");
  }
  return tensor_caps(work.input);
}

class Pipeline {
 public:
  Pipeline(const Stage& stage, const std::string& description)
      : harness_(open(description), gst_harness_teardown), copy_(stage.work.output_bytes()) {
    const Case& work = stage.work;
    gst_pad_set_element_private(harness_->sinkpad, this);
    gst_pad_set_chain_function(harness_->sinkpad, receive);
    gst_harness_set_sink_caps_str(harness_.get(), "other/tensors");
    gst_harness_set_src_caps_str(harness_.get(), input_caps(work).c_str());
    input_.reset(wrap(stage.input, work.input_bytes()));
    if (work.kind == Kind::arith) {
      operand_.reset(gst_harness_new_with_element(harness_->element, "operand", nullptr));
      gst_harness_set_src_caps_str(operand_.get(), tensor_caps(work.operand).c_str());
      gst_harness_push(operand_.get(), wrap(stage.operand, work.operand_bytes()));
      gst_harness_push_event(operand_.get(), gst_event_new_eos());
    }
    if (work.format == "RGB" || work.format == "GRAY8") {
      std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
      std::array<gint, GST_VIDEO_MAX_PLANES> strides{static_cast<gint>(strides_of(work.input)[1])};
      gst_buffer_add_video_meta_full(input_.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                     gst_video_format_from_string(work.format.c_str()),
                                     work.width(), work.height(), 1, offsets.data(),
                                     strides.data());
    }
  }

  void run() {
    if (gst_pad_push(harness_->srcpad, gst_buffer_ref(input_.get())) != GST_FLOW_OK)
      fail("a pipeline failed");
  }

  const void* result() {
    drain();
    keeps_ = true;
    run();
    drain();
    keeps_ = false;
    return copy_.as();
  }

 private:
  static GstHarness* open(const std::string& description) {
    if (description.contains('!')) return gst_harness_new_parse(description.c_str());
    const gst::Owned<GstObject> element(
        GST_OBJECT(gst_object_ref_sink(gst_parse_launch(description.c_str(), nullptr))));
    return gst_harness_new_with_element(GST_ELEMENT(element.get()), "sink", "src");
  }

  /// keelarith makes its first frames on a thread of its own.
  void drain() {
    GstQuery* query = gst_query_new_drain();
    gst_pad_peer_query(harness_->srcpad, query);
    gst_query_unref(query);
  }

  static GstFlowReturn receive(GstPad* pad, GstObject* /*parent*/, GstBuffer* buffer) {
    const auto* self = static_cast<Pipeline*>(gst_pad_get_element_private(pad));
    if (self->keeps_) gst_buffer_extract(buffer, 0, self->copy_.as(), gst_buffer_get_size(buffer));
    gst_buffer_unref(buffer);
    return GST_FLOW_OK;
  }

  std::unique_ptr<GstHarness, void (*)(GstHarness*)> harness_;
  std::unique_ptr<GstHarness, void (*)(GstHarness*)> operand_{nullptr, gst_harness_teardown};
  gst::Owned<GstBuffer> input_;
  Memory copy_;
  bool keeps_ = false;
};

}  // namespace

void add_pipelines(const Stage& stage, Contenders& contenders) {
  gst_init(nullptr, nullptr);
  const Case& work = stage.work;
  const std::string element = concat(work.element(), " backend=", name(stage.execution.backend),
                                     " n-threads=", stage.execution.threads);
  const auto add = [&](const char* title, const std::string& description) {
    const auto pipeline = std::make_shared<Pipeline>(stage, description);
    contenders.push_back({title, [=] { pipeline->run(); }, [=] { return pipeline->result(); }});
  };
  add("element", element);
  if (!work.resizes() || work.required_peer.empty()) return;
  // The borders are left to Keel's cheaper padding.
  const int64_t side = size_on(work.output, 'w');
  const int64_t height = work.fit == Fit::letterbox ? side * work.height() / work.width() : side;
  for (const char* format : {"RGB", "BGRx", "RGBP"}) {
    add("videoconvertscale",
        concat("videoconvertscale add-borders=false n-threads=", stage.execution.threads,
               " ! video/x-raw,pixel-aspect-ratio=1/1,format=", format, ",width=", side,
               ",height=", height, " ! ", element));
  }
}

}  // namespace keel::bench
