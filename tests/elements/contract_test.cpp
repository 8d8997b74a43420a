// What every element owes to a pipeline.
#include <thread>

#include "elements/harness.hpp"

namespace keel::test {
namespace {

const std::vector<std::string> kRgbFormats = {
    "RGB",  "BGR",  "RGBx", "BGRx", "xRGB", "xBGR",  "RGBA",      "BGRA",
    "ARGB", "ABGR", "RGBP", "BGRP", "GBR",  "GRAY8", "GRAY16_LE", "GRAY16_BE"};
const View kSmall{Type::uint8, {1, 2, 2, 3}, "nhwc"};

/// What an element's defaults make of a picture, in the order c, h, w.
Values expected_of(const std::string& element, const Picture& picture) {
  const View view{.shape = {1, std::ssize(picture), picture[0].rows, picture[0].cols},
                  .layout = "nchw"};
  const Values values = join_channels(picture);
  if (element == "keelnormalize") return normalized(values, view, {}, {2, 3});
  if (element == "keelgroupnorm") return group_normalized(values, view, {});
  return Values(group_sums(values, view.shape, {2, 3}) / picture[0].size().area());
}

void check_sample(const Sample& sample, const Values& expected) {
  check_close(sample.stored(), sample.view(), expected);
}

void for_elements(const std::function<void(const std::string&)>& body) {
  for (const std::string& element : kElements) {
    BOOST_TEST_CONTEXT(element) { body(element); }
  }
}

void flush(const Harness& harness) {
  gst_harness_push_event(harness.harness, gst_event_new_flush_start());
  gst_harness_push_event(harness.harness, gst_event_new_flush_stop(TRUE));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(contract)

BOOST_AUTO_TEST_CASE(every_rgb_and_gray_format_in_any_arrangement_in_one_stream) {
  Random random(1);
  for_elements([&](const std::string& element) {
    const Harness harness(element);
    for (const std::string& format : kRgbFormats) {
      for (const auto& [width, height] : {std::pair{5, 2}, {8, 2}, {1, 1}, {67, 35}}) {
        BOOST_TEST_CONTEXT(format << " " << width << "x" << height) {
          const VideoFrame frame(format, width, height, random);
          const Values expected = expected_of(element, frame.colours());
          check_sample(harness.process(frame.caps, frame.buffer()), expected);
          check_sample(harness.process(frame.buffer_with_meta(0)), expected);
          check_sample(harness.process(frame.buffer_with_meta(7)), expected);
          check_sample(harness.process(frame.buffer_with_meta(4, true)), expected);
        }
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(a_crop_meta_is_applied_and_advertised) {
  Random random(2);
  for_elements([&](const std::string& element) {
    const Harness harness(element);
    const VideoFrame frame("BGRx", 20, 10, random);
    harness.set_caps(video_caps("BGRx", 8, 4));
    for (const cv::Rect rect :
         {cv::Rect(3, 1, 8, 4), cv::Rect(12, 6, 8, 4), cv::Rect(1, 1, 5, 7)}) {
      Buffer buffer = frame.buffer_with_meta(0);
      GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
      std::tie(crop->x, crop->y, crop->width, crop->height) =
          std::tuple(rect.x, rect.y, rect.width, rect.height);
      Picture cropped;
      for (const auto& channel : frame.colours()) cropped.push_back(channel(rect));
      check_sample(harness.process(std::move(buffer)), expected_of(element, cropped));
    }
    const Owned<GstCaps> caps(gst_caps_from_string(frame.caps.c_str()));
    GstQuery* query = gst_query_new_allocation(caps.get(), TRUE);
    BOOST_CHECK(gst_pad_peer_query(harness.harness->srcpad, query));
    BOOST_CHECK(gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr));
    BOOST_CHECK(gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr));
    gst_query_unref(query);
  });
}

BOOST_AUTO_TEST_CASE(ten_thousand_renegotiations_match_fresh_elements) {
  Random random(3);
  for_elements([&](const std::string& element) {
    const Harness harness(element);
    for (int step = 0; step < 3334; ++step) {
      const Type type = random.pick(kAllTypes);
      const View view{
          type,
          {random.between(1, 2), random.between(1, 9), random.between(1, 9), random.between(1, 9)},
          random.one_in(2) ? "nchw" : "nhwc",
          random.quantization(type)};
      const VideoFrame frame(random.pick(kRgbFormats), random.between(1, 20), random.between(1, 9),
                             random);
      const bool video = random.one_in(2);
      const std::string caps = video ? frame.caps : tensor_caps(view);
      const Buffer buffer = video ? frame.buffer() : buffer_of(random.stored(view), type);
      const Sample running = harness.process(caps, Buffer(gst_buffer_ref(buffer.get())));
      const Sample fresh = Harness(element).process(caps, Buffer(gst_buffer_ref(buffer.get())));
      BOOST_REQUIRE_MESSAGE(running.bytes() == fresh.bytes(), "step " << step << ": " << caps);
      BOOST_REQUIRE(gst_caps_is_equal(running.caps.get(), fresh.caps.get()));
      BOOST_REQUIRE(running.geometry("dst") == fresh.geometry("dst"));
    }
  });
}

BOOST_AUTO_TEST_CASE(flexible_tensors_change_with_each_buffer) {
  Random random(4);
  for_elements([&](const std::string& element) {
    const Harness harness(element + " in-layout=nchw");
    harness.set_caps(kFlexible);
    for (int step = 0; step < 40; ++step) {
      const View view{
          random.pick(std::array{Type::uint8, Type::int16, Type::float16, Type::float32}),
          {1, random.between(1, 4), random.between(1, 30), random.between(1, 30)},
          "nchw"};
      const std::vector<uint8_t> data = encode(random.stored(view), view.type);
      std::vector<uint32_t> header = header_of(view);
      // As NNStreamer writes it.
      if (step % 2 == 0) header[19] = header[20] = 0, header[7] = header[8] = header[9] = 1;
      const Sample sample = harness.process(flexible_buffer(header, data));
      const Sample fixed = Harness(element).process(tensor_caps(view), buffer_of(data));
      BOOST_CHECK_EQUAL(sample.field("format"), "flexible");
      BOOST_CHECK_EQUAL(sample.field("layout"), "nchw");
      const Sample expected{flexible_buffer(header_of(fixed.view()), fixed.bytes()), {}};
      BOOST_CHECK(sample.bytes() == expected.bytes());
    }
  });
}

BOOST_AUTO_TEST_CASE(a_tensor_may_lie_in_several_memories_at_any_byte) {
  Random random(5);
  const View view{Type::float32, {1, 3, 5, 7}, "nchw"};
  const std::vector<uint8_t> data = encode(random.stored(view), view.type);
  for_elements([&](const std::string& element) {
    const Harness harness(element);
    const std::vector<uint8_t> expected =
        harness.process(tensor_caps(view), buffer_of(data)).bytes();
    Buffer split(gst_buffer_append(buffer_of({data.begin(), data.begin() + 9}).release(),
                                   buffer_of({data.begin() + 9, data.end()}).release()));
    BOOST_CHECK(harness.process(std::move(split)).bytes() == expected);
    std::vector<uint8_t> longer = data;
    longer.push_back(0);
    Buffer unaligned = buffer_of(longer);
    gst_buffer_resize(unaligned.get(), 0, std::ssize(data));
    BOOST_CHECK(harness.process(std::move(unaligned)).bytes() == expected);
  });
}

BOOST_AUTO_TEST_CASE(times_and_flags_pass_through) {
  for_elements([](const std::string& element) {
    const Harness harness(element + " post-messages=true");
    Buffer buffer = timed(zeros(12), 2);
    GST_BUFFER_DURATION(buffer.get()) = 40;
    GST_BUFFER_OFFSET(buffer.get()) = 7;
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_GAP);
    const Sample sample = harness.process(tensor_caps(kSmall), std::move(buffer));
    BOOST_CHECK_EQUAL(GST_BUFFER_PTS(sample.buffer.get()), 2 * GST_SECOND);
    BOOST_CHECK_EQUAL(GST_BUFFER_DURATION(sample.buffer.get()), 40);
    BOOST_CHECK_EQUAL(GST_BUFFER_OFFSET(sample.buffer.get()), 7);
    BOOST_CHECK_EQUAL(
        GST_BUFFER_FLAGS(sample.buffer.get()) & (GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_GAP),
        GST_BUFFER_FLAG_DISCONT);
    BOOST_CHECK_EQUAL(sample.field("framerate"), "30/1");
    GstClockTime time = 0;
    BOOST_CHECK(gst_structure_get_clock_time(harness.statistics().get(), "running-time", &time));
    BOOST_CHECK_EQUAL(time, 2 * GST_SECOND);
    BOOST_CHECK(!harness.statistics());
  });
}

BOOST_AUTO_TEST_CASE(a_byte_segment_without_times_or_rate_works) {
  for_elements([](const std::string& element) {
    const Harness harness(element + " post-messages=true in-layout=wc");
    harness.set_caps("other/tensors,dimensions=10,types=uint8,scale=2");
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_BYTES);
    gst_harness_push_event(harness.harness, gst_event_new_segment(&segment));
    BOOST_CHECK_EQUAL(harness.process(buffer_of(std::vector<uint8_t>(10, 4))).field("framerate"),
                      "0/1");
    BOOST_CHECK_EQUAL(numbers_of(harness.statistics().get(), "mean").at(0), 8);
  });
}

BOOST_AUTO_TEST_CASE(buffers_are_reused_and_may_outlive_the_element) {
  for_elements([](const std::string& element) {
    std::optional<Sample> kept;
    {
      const Harness harness(element);
      const GstBuffer* first = harness.process(tensor_caps(kSmall), zeros(12)).buffer.get();
      kept = harness.process(zeros(12));
      BOOST_CHECK_EQUAL(kept->buffer.get(), first);
      BOOST_CHECK_NE(harness.process(zeros(12)).buffer.get(), first);
    }
    BOOST_CHECK_EQUAL(cv::countNonZero(kept->stored()), 0);
  });
}

BOOST_AUTO_TEST_CASE(flushes_and_state_cycles_leave_it_working) {
  Random random(6);
  for_elements([&](const std::string& element) {
    const Harness harness(element);
    for (int cycle = 0; cycle < 20; ++cycle) {
      const VideoFrame frame("RGB", 3 + cycle, 4, random);
      check_sample(harness.process(frame.caps, frame.buffer()),
                   expected_of(element, frame.colours()));
      flush(harness);
      if (cycle % 2 == 0) continue;
      gst_element_set_state(harness.element(), GST_STATE_NULL);
      gst_element_set_state(harness.element(), GST_STATE_PLAYING);
    }
  });
}

BOOST_AUTO_TEST_CASE(downstreams_flow_value_is_returned) {
  for_elements([](const std::string& element) {
    const Harness harness(element);
    harness.process(tensor_caps(kSmall), zeros(12));
    gst_pad_set_chain_function(harness.harness->sinkpad,
                               [](GstPad*, GstObject*, GstBuffer* buffer) {
                                 gst_buffer_unref(buffer);
                                 return GST_FLOW_EOS;
                               });
    BOOST_CHECK_EQUAL(harness.push(zeros(12)), GST_FLOW_EOS);
  });
}

BOOST_AUTO_TEST_CASE(caps_queries_honour_their_filter) {
  for_elements([](const std::string& element) {
    const Harness harness(element);
    for (const char* text :
         {"ANY", "EMPTY", "video/x-raw,format={RGB,AYUV},width=[2,9]; audio/x-raw"}) {
      const Owned<GstCaps> filter(gst_caps_from_string(text));
      for (GstPad* pad : {harness.harness->srcpad, harness.harness->sinkpad}) {
        const Owned<GstCaps> result(gst_pad_peer_query_caps(pad, filter.get()));
        BOOST_CHECK(gst_caps_is_subset(result.get(), filter.get()));
        BOOST_CHECK_EQUAL(gst_caps_is_empty(result.get()), gst_caps_is_empty(filter.get()));
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(properties_set_together_take_effect_together) {
  const Harness harness("keelnormalize mean=0 std=1");
  harness.set_caps(tensor_caps({Type::uint8, {64}}));
  const std::jthread setter([&](const std::stop_token& stop) {
    for (int step = 0; !stop.stop_requested(); ++step) {
      g_object_set(harness.element(), "mean", step % 2 != 0 ? "0" : "4", "std",
                   step % 2 != 0 ? "1" : "2", nullptr);
      std::this_thread::yield();
    }
  });
  for (int frame = 0; frame < 3000; ++frame) {
    const Values result = harness.process(buffer_of(std::vector<uint8_t>(64, 10))).stored();
    BOOST_REQUIRE(result(0) == 10 || result(0) == 3);
    BOOST_REQUIRE_EQUAL(cv::countNonZero(result != result(0)), 0);
  }
}

BOOST_AUTO_TEST_CASE(bad_caps_are_refused_by_name) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"other/tensors,dimensions=3:2:2,types=float64", "float64"},
      {"other/tensors,num_tensors=2,dimensions=3:2:2,types=uint8", "num_tensors=2"},
      {"other/tensors,types=uint8", "dimensions"},
      {"other/tensors,format=sparse", "sparse"},
      {"other/tensors,dimensions=(string)3:x,types=uint8", "3:x"},
      {"other/tensors,dimensions=3:0:2,types=uint8", "size of 0"},
      {"other/tensors,dimensions=2:2:2:2:2:2:2,types=uint8", "rank 7"},
      {"other/tensors,dimensions=65536:65536:1,types=uint8", "2 GiB"},
      {"other/tensors,dimensions=3:2:2,types=uint8,layout=wc", "too few letters"},
      {"other/tensors,dimensions=3:2:2,types=uint8,layout=hwc,scale=-1", "scale -1"},
      {"other/tensors,dimensions=3:2:2,types=uint8,layout=hwc,zero-point=1.5", "1.5"},
      {"other/tensors,dimensions=3:2:2,types=uint8,channel-order=grb", "grb"},
      {video_caps("GRAY8", 32769, 1), "32768"},
      {video_caps("RGBx", 32768, 32768), "2 GiB"}};
  for_elements([&](const std::string& element) {
    for (const auto& [caps, word] : cases) Harness(element).check_refuses(caps, zeros(12), {word});
  });
}

BOOST_AUTO_TEST_CASE(bad_properties_are_refused_by_name) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"backend=hip", {"hip", "scalar"}},
      {"n-threads=-1", {"n-threads is -1"}},
      {"in-layout=nchw", {"nchw", "nhwc"}},
      {"in-layout=NHWC", {"NHWC", "lower-case"}},
      {"in-scale=0", {"scale 0"}},
      {"in-zero-point=256", {"256", "0 to 255"}},
      {"in-bits=12", {"in-bits is 12"}},
      {"out-layout=hw", {"lacks axis c"}},
      {"out-type=int8 out-scale=-2", {"-2"}},
      {"out-type=float32 out-scale=2", {"out-scale is 2", "out-type"}}};
  for_elements([&](const std::string& element) {
    for (const auto& [property, words] : cases) {
      Harness(concat(element, " ", property)).check_refuses(tensor_caps(kSmall), zeros(12), words);
    }
    const Harness playing(element);
    playing.process(tensor_caps(kSmall), zeros(12));
    playing.set("in-scale", "-3");
    playing.check_refuses(tensor_caps(kSmall), zeros(12), {"scale -3"});
  });
}

BOOST_AUTO_TEST_CASE(bad_buffers_are_refused_by_name) {
  Random random(7);
  for_elements([&](const std::string& element) {
    for (const size_t size : {0, 11, 13}) {
      Harness(element).check_refuses(tensor_caps(kSmall), zeros(size),
                                     {concat(size, " bytes"), "12"});
    }
    Harness(element).check_refuses(video_caps("RGB", 5, 3), zeros(45), {"45 bytes", "47"});

    const VideoFrame frame("RGB", 5, 3, random);
    const auto with_meta = [&](const std::string& word, void (*spoil)(GstBuffer*, GstVideoMeta&)) {
      Buffer buffer = frame.buffer_with_meta(0);
      spoil(buffer.get(), *gst_buffer_get_video_meta(buffer.get()));
      Harness(element).check_refuses(frame.caps, std::move(buffer), {word});
    };
    with_meta("45 bytes", [](GstBuffer*, GstVideoMeta& meta) { meta.stride[0] = 16; });
    with_meta("45 bytes", [](GstBuffer*, GstVideoMeta& meta) { meta.stride[0] = -15; });
    with_meta("stride of 4", [](GstBuffer*, GstVideoMeta& meta) { meta.stride[0] = 4; });
    with_meta("2 GiB", [](GstBuffer*, GstVideoMeta& meta) { meta.offset[0] = G_MAXSIZE; });
    with_meta("4x3", [](GstBuffer*, GstVideoMeta& meta) { meta.width = 4; });
    with_meta("format", [](GstBuffer*, GstVideoMeta& meta) { meta.format = GST_VIDEO_FORMAT_BGR; });
    with_meta("9x1", [](GstBuffer* buffer, GstVideoMeta&) {
      GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer);
      crop->width = 9;
      crop->height = 1;
    });

    const std::string flexible = element + " in-layout=nhwc";
    Harness(flexible).check_refuses(kFlexible, zeros(100), {"100 bytes", "128"});
    for (const auto& [word, value, text] : {std::tuple{0, 1U, "feedcced"},
                                            {2, 6U, "float64"},
                                            {2, 40U, "type 40"},
                                            {3, 4U, "144"},
                                            {4, 0xFFFFFFFFU, "2 GiB"},
                                            {19, 2U, "format 2"}}) {
      std::vector<uint32_t> header = header_of(kSmall);
      header[word] = value;
      Harness(flexible).check_refuses(kFlexible, flexible_buffer(header, std::vector<uint8_t>(12)),
                                      {text});
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
