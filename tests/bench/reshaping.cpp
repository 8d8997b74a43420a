// Elements whose shape or operand changes with each frame, and the same work without that.
#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#include <cstring>

#include "contenders.hpp"
#include "elements/owners.hpp"
#include "keel/message.hpp"

namespace keel::bench {
namespace {

struct Frame {
  std::shared_ptr<GstCaps> caps;
  std::shared_ptr<GstBuffer> buffer;
};

Frame zeros(const std::string& caps, size_t size) {
  Frame frame{{gst_caps_from_string(caps.c_str()), gst::Release{}},
              {gst_buffer_new_allocate(nullptr, size, nullptr), gst::Release{}}};
  gst_buffer_memset(frame.buffer.get(), 0, 0, size);
  return frame;
}

Frame flexible(uint32_t side) {
  const std::array<uint32_t, 32> header{0xfeedcced, 0xDE001000, 5, 32, side, side, 1};
  const Frame frame =
      zeros("other/tensors,format=flexible,layout=nhwc", sizeof(header) + 32UL * side * side);
  gst_buffer_fill(frame.buffer.get(), 0, header.data(), sizeof(header));
  return frame;
}

Frame video(int width, int height) {
  return zeros(concat("video/x-raw,format=NV12,framerate=30/1,width=", width, ",height=", height),
               3UL * width * height / 2);
}

Frame regions(int shift) {
  const Frame frame = video(1920, 1080);
  for (int box = 0; box < 4; ++box) {
    gst_buffer_add_video_region_of_interest_meta(frame.buffer.get(), "face", 400 * box + shift, 200,
                                                 150 + 20 * box + shift, 210 - shift);
  }
  return frame;
}

using Harness = std::shared_ptr<GstHarness>;

Harness open(const std::string& element, const Frame& first) {
  const gst::Owned<GstObject> made(
      GST_OBJECT(gst_object_ref_sink(gst_parse_launch(element.c_str(), nullptr))));
  const Harness harness(gst_harness_new_with_element(GST_ELEMENT(made.get()), "sink", "src"),
                        gst_harness_teardown);
  gst_harness_set_drop_buffers(harness.get(), TRUE);
  gst_harness_set_src_caps(harness.get(), gst_caps_ref(first.caps.get()));
  return harness;
}

void push(const Harness& harness, const Frame& frame) {
  if (gst_pad_push(harness->srcpad, gst_buffer_ref(frame.buffer.get())) != GST_FLOW_OK)
    fail(GST_ELEMENT_NAME(harness->element), " failed");
}

/// Pushes two frames through keelarith, whose operand pad has one buffer for all, or one for each.
Runner with_operand(const std::string& element, const Frame& frame, bool changes) {
  struct Pads {
    Harness sink;
    Harness operand{gst_harness_new_with_element(sink->element, "operand", nullptr),
                    gst_harness_teardown};
  };
  const Pads pads{open(element, frame)};
  gst_harness_set_src_caps(pads.operand.get(), gst_caps_ref(frame.caps.get()));
  if (!changes) {
    push(pads.operand, frame);
    gst_harness_push_event(pads.operand.get(), gst_event_new_eos());
  }
  return [=] {
    for (int turn = 0; turn < 2; ++turn) {
      if (changes) push(pads.operand, frame);
      push(pads.sink, frame);
    }
  };
}

/// Pushes frames through one element, with caps where they change.
Runner through(const std::string& element, const std::vector<Frame>& frames) {
  const Harness harness = open(element, frames.front());
  const bool caps_change = !gst_caps_is_equal(frames.front().caps.get(), frames.back().caps.get());
  return [=] {
    for (const Frame& frame : frames) {
      if (caps_change) gst_pad_push_event(harness->srcpad, gst_event_new_caps(frame.caps.get()));
      push(harness, frame);
    }
  };
}

}  // namespace

void add_reshaping(const Execution& execution, Contenders& contenders) {
  gst_init(nullptr, nullptr);
  const std::string common =
      concat(" backend=", name(execution.backend), " n-threads=", execution.threads);
  const auto add = [&](const std::string& title, const std::string& properties, const Frame& first,
                       const Frame& second) {
    const std::string element = properties + common;
    contenders.push_back({title, [one = through(element, {first}),
                                  other = through(element, {second})] { one(), other(); }});
    contenders.push_back({title + ", changing", through(element, {first, second})});
  };
  for (const std::string element :
       {"keelnormalize", "keelgroupnorm", "keelmean", "keelarith op=add operand=1",
        "keeldepthwise weights=1,1,1,1,1,1,1,1,1"}) {
    add(element.substr(0, element.find(' ')) + ", flexible 32x28x28 and 32x30x30", element,
        flexible(28), flexible(30));
  }
  const std::string model = "keelnormalize preset=imagenet out-width=224 out-height=224";
  add("keelnormalize, caps of NV12 720p and 1080p to 224x224", model, video(1280, 720),
      video(1920, 1080));
  add("keelnormalize, four moving regions to 224x224", model + " roi-meta=true max-batch=4",
      regions(0), regions(7));
  for (const int side : {64, 1024}) {
    const Frame frame = zeros(concat("other/tensors,format=static,num_tensors=1,framerate=0/"
                                     "1,types=uint8,dimensions=(string)",
                                     side, ":", side),
                              1UL * side * side);
    const std::string title = concat("keelarith, a stream of operands, ", side, "x", side);
    const std::string element = "keelarith op=add" + common;
    contenders.push_back({title, with_operand(element, frame, false)});
    contenders.push_back({title + ", changing", with_operand(element, frame, true)});
  }
}

}  // namespace keel::bench
