// What every element owes to a pipeline.
#include "elements/every_element.hpp"

namespace keel::test {
namespace {

const View kSmall{Type::uint8, {1, 2, 2, 3}, "nhwc"};

void check_sample(const Sample& sample, const Values& planar) {
  View view = sample.view();
  if (view.layout.empty()) view.layout = "nhwc";
  check_close(permute(sample.stored(), view, "nchw"), view, planar);
}

Buffer unmappable(gsize size) {
  static const GType kType = g_type_register_static_simple(
      GST_TYPE_ALLOCATOR, "KeelTestClosedAllocator", sizeof(GstAllocatorClass),
      [](gpointer own, gpointer) {
        GST_ALLOCATOR_CLASS(own)->free = [](GstAllocator*, GstMemory* memory) { delete memory; };
      },
      sizeof(GstAllocator), nullptr, {});
  const Owned<GstObject> owner(GST_OBJECT(gst_object_ref_sink(g_object_new(kType, nullptr))));
  GstAllocator* allocator = GST_ALLOCATOR(owner.get());
  allocator->mem_map = [](GstMemory*, gsize, GstMapFlags) -> gpointer { return nullptr; };
  allocator->mem_copy = [](GstMemory*, gssize, gssize) -> GstMemory* { return nullptr; };
  auto* memory = new GstMemory;
  gst_memory_init(memory, {}, allocator, nullptr, size, 0, 0, size);
  Buffer buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), memory);
  return buffer;
}

void flush(const Harness& harness) {
  gst_harness_push_event(harness.harness, gst_event_new_flush_start());
  gst_harness_push_event(harness.harness, gst_event_new_flush_stop(TRUE));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(contract)

BOOST_AUTO_TEST_CASE(every_rgb_and_gray_format_in_any_arrangement_in_one_stream) {
  Random random(1);
  for_elements(kTakesFrames, [&](const std::string& element) {
    const Harness harness(element, kNoVideo);
    for (const std::string& format : kRgbFormats) {
      if (!takes(element, format.starts_with("GRAY16") ? Type::uint16 : Type::uint8)) continue;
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
  for_elements(kTakesFrames, [&](const std::string& element) {
    const Harness harness(element, kNoVideo);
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

BOOST_AUTO_TEST_CASE(flexible_tensors_change_with_each_buffer) {
  Random random(4);
  for_elements(kMakesCaps, [&](const std::string& element) {
    const Harness harness(element + " in-layout=nchw");
    harness.set_caps(kFlexible);
    for (int step = 0; step < 40; ++step) {
      const View view{
          random.pick(std::array{Type::uint8, Type::int16, Type::float16, Type::float32}),
          {1, random.between(1, 4), random.between(1, 30), random.between(1, 30)},
          "nchw"};
      if (!takes(element, view.type)) continue;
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
  for_elements(kAll, [&](const std::string& element) {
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
  for_elements(kAll, [](const std::string& element) {
    const Harness harness(element + (has_statistics(element) ? " post-messages=true" : ""));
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
    if (element != "keelnpyenc") BOOST_CHECK_EQUAL(sample.field("framerate"), "30/1");
    if (!has_statistics(element)) return;
    GstClockTime time = 0;
    BOOST_CHECK(gst_structure_get_clock_time(harness.statistics().get(), "running-time", &time));
    BOOST_CHECK_EQUAL(time, 2 * GST_SECOND);
    BOOST_CHECK(!harness.statistics());
  });
}

BOOST_AUTO_TEST_CASE(a_byte_segment_without_times_or_rate_works) {
  for_elements(kTakesFrames, [](const std::string& element) {
    const Harness harness(element + " in-layout=hwc" +
                          (has_statistics(element) ? " post-messages=true" : ""));
    harness.set_caps("other/tensors,dimensions=10,types=uint8,scale=2");
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_BYTES);
    gst_harness_push_event(harness.harness, gst_event_new_segment(&segment));
    const Sample sample = harness.process(buffer_of(std::vector<uint8_t>(10, 4)));
    if (element != "keelnpyenc") BOOST_CHECK_EQUAL(sample.field("framerate"), "0/1");
    BOOST_CHECK_EQUAL(has_statistics(element) ? numbers_of(harness.statistics().get(), "mean").at(0)
                                              : 2 * sample.stored()(0),
                      8);
  });
}

BOOST_AUTO_TEST_CASE(buffers_are_reused_and_may_outlive_the_element) {
  for_elements(kAll, [](const std::string& element) {
    std::optional<Sample> kept;
    {
      const Harness harness(element);
      kept = harness.process(tensor_caps(kSmall), zeros(12));
      const GstBuffer* first = kept->buffer.get();
      kept.reset();
      kept = harness.process(zeros(12));
      BOOST_CHECK_EQUAL(kept->buffer.get(), first);
      BOOST_CHECK_NE(harness.process(zeros(12)).buffer.get(), first);
    }
    BOOST_CHECK_EQUAL(cv::countNonZero(kept->stored()), 0);
  });
}

BOOST_AUTO_TEST_CASE(flushes_and_state_cycles_leave_it_working) {
  Random random(6);
  for_elements(kAll, [&](const std::string& element) {
    const Harness harness(element);
    for (int cycle = 0; cycle < 20; ++cycle) {
      const VideoFrame frame("RGB", 4 + 4 * cycle, 4, random);
      check_sample(harness.process(tensor_caps({Type::uint8, {1, 4, frame.info.width, 3}, "nhwc"}),
                                   frame.buffer()),
                   expected_of(element, frame.colours()));
      flush(harness);
      if (cycle % 2 == 0) continue;
      gst_element_set_state(harness.element(), GST_STATE_NULL);
      gst_element_set_state(harness.element(), GST_STATE_PLAYING);
    }
  });
}

BOOST_AUTO_TEST_CASE(downstreams_flow_value_is_returned) {
  for_elements(kAll, [](const std::string& element) {
    const Harness harness(element);
    harness.process(tensor_caps(kSmall), zeros(12));
    gst_pad_set_chain_function(harness.harness->sinkpad,
                               [](GstPad*, GstObject*, GstBuffer* buffer) {
                                 gst_buffer_unref(buffer);
                                 return GST_FLOW_EOS;
                               });
    // An element with a thread of its own can only tell the next buffer.
    if (element.starts_with("keelarith")) harness.push(zeros(12));
    BOOST_CHECK_EQUAL(harness.push(zeros(12)), GST_FLOW_EOS);
  });
}

BOOST_AUTO_TEST_CASE(caps_queries_honour_their_filter) {
  for_elements(kMakesCaps, [](const std::string& element) {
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

BOOST_AUTO_TEST_CASE(an_element_asks_upstream_for_nothing_that_it_can_make_itself) {
  for_elements(kMakesCaps, [](const std::string& element) {
    const Harness harness(element, "other/tensors,types=int8,layout=nchw");
    const Owned<GstCaps> wanted(gst_pad_peer_query_caps(harness.harness->srcpad, nullptr));
    BOOST_CHECK(!gst_structure_has_field(gst_caps_get_structure(wanted.get(), 0), "types"));
  });
}

BOOST_AUTO_TEST_CASE(a_shared_input_is_never_written_or_passed_on) {
  for_elements(kAll, [](const std::string& element) {
    const Buffer input(gst_buffer_new_allocate(nullptr, 12, nullptr));
    gst_buffer_memset(input.get(), 0, 200, 12);
    const Sample sample =
        Harness(element).process(tensor_caps(kSmall), Buffer(gst_buffer_ref(input.get())));
    BOOST_CHECK(gst_buffer_peek_memory(sample.buffer.get(), 0) !=
                gst_buffer_peek_memory(input.get(), 0));
    BOOST_CHECK_EQUAL(gst_buffer_memcmp(input.get(), 0, std::vector<uint8_t>(12, 200).data(), 12),
                      0);
  });
}

BOOST_AUTO_TEST_CASE(a_late_frame_is_not_dropped) {
  for_elements(kAll, [](const std::string& element) {
    const Harness harness(element);
    harness.process(tensor_caps(kSmall), timed(zeros(12), 0));
    gst_harness_push_upstream_event(
        harness.harness, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 9 * GST_SECOND, 0));
    BOOST_CHECK_EQUAL(harness.process(timed(zeros(12), 1)).stored()(0), 0);
  });
}

BOOST_AUTO_TEST_CASE(a_property_and_a_reconfigure_take_effect_under_the_same_caps) {
  for_elements(kAll, [](const std::string& element) {
    const Harness harness(element);
    harness.process(tensor_caps(kSmall), zeros(12));
    gint chosen = -1;
    g_object_get(harness.element(), "out-type", &chosen, nullptr);
    BOOST_CHECK_EQUAL(chosen, 0);
    harness.set("out-type", "float16");
    gst_harness_push_upstream_event(harness.harness, gst_event_new_reconfigure());
    BOOST_CHECK(harness.process(zeros(12)).view().type == Type::float16);
    harness.set("out-type", "float32");
    BOOST_CHECK(harness.process(zeros(12)).view().type == Type::float32);
  });
}

BOOST_AUTO_TEST_CASE(a_small_pool_of_downstreams_is_not_trusted) {
  for_elements(kAll, [](const std::string& element) {
    const Harness harness(element + " out-type=float32");
    gst_pad_add_probe(
        harness.harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
        [](GstPad*, GstPadProbeInfo* info, gpointer) {
          GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
          if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
          gst_query_add_allocation_pool(query, nullptr, 1, 1, 1);
          return GST_PAD_PROBE_HANDLED;
        },
        nullptr, nullptr);
    const Sample first = harness.process(tensor_caps(kSmall), zeros(12));
    BOOST_CHECK_GE(first.bytes().size(), 12);
    BOOST_CHECK(harness.process(zeros(12)).bytes() == first.bytes());
  });
}

BOOST_AUTO_TEST_CASE(untagged_metas_are_copied_and_regions_are_not) {
  Random random(8);
  for_elements(kTakesFrames, [&](const std::string& element) {
    const VideoFrame frame("RGB", 4, 4, random);
    Buffer buffer = frame.buffer();
    const Owned<GstCaps> clock(gst_caps_new_empty_simple("timestamp/x-unix"));
    gst_buffer_add_reference_timestamp_meta(buffer.get(), clock.get(), 5, 1);
    gst_buffer_add_video_region_of_interest_meta(buffer.get(), "face", 0, 0, 2, 2);
    const Sample sample = Harness(element).process(frame.caps, std::move(buffer));
    BOOST_CHECK(gst_buffer_get_reference_timestamp_meta(sample.buffer.get(), nullptr) != nullptr);
    BOOST_CHECK(gst_buffer_get_video_region_of_interest_meta(sample.buffer.get()) == nullptr);
    BOOST_CHECK(sample.geometry("src") == std::vector<double>({0, 0, 4, 4}));
  });
}

BOOST_AUTO_TEST_CASE(a_gap_event_passes) {
  for_elements(kAll, [](const std::string& element) {
    const Harness harness(element);
    harness.process(tensor_caps(kSmall), timed(zeros(12), 0));
    gst_harness_push_event(harness.harness, gst_event_new_gap(GST_SECOND, GST_SECOND));
    harness.process(timed(zeros(12), 2));
    int gaps = 0;
    while (const Owned<GstEvent> event{gst_harness_try_pull_event(harness.harness)}) {
      gaps += GST_EVENT_TYPE(event.get()) == GST_EVENT_GAP ? 1 : 0;
    }
    BOOST_CHECK_EQUAL(gaps, 1);
    BOOST_CHECK(!harness.try_pull());
  });
}

BOOST_AUTO_TEST_CASE(an_interlaced_frame_is_one_picture_and_separate_fields_are_refused) {
  Random random(9);
  for_elements(kTakesFrames, [&](const std::string& element) {
    const VideoFrame frame("RGB", 4, 4, random);
    check_sample(Harness(element, kNoVideo)
                     .process(frame.caps + ",interlace-mode=interleaved", frame.buffer()),
                 expected_of(element, frame.colours()));
    Harness(element).check_refuses(frame.caps + ",interlace-mode=fields", frame.buffer(),
                                   {"deinterlace"});
  });
}

BOOST_AUTO_TEST_CASE(memory_that_does_not_map_gives_an_error_and_no_buffer) {
  for_elements(kAll, [](const std::string& element) {
    Harness(element).check_refuses(tensor_caps(kSmall), unmappable(12), {"cannot map"});
  });
}

BOOST_AUTO_TEST_CASE(a_refused_buffer_leaves_no_stale_plan_for_the_next) {
  for_elements(kTakesFrames, [](const std::string& element) {
    // A GstAggregator stops at its first error.
    if (element.starts_with("keelarith")) return;
    const Harness harness(element + " in-layout=nhwc");
    const auto frame = [](int64_t side, size_t bytes) {
      return flexible_buffer(header_of({Type::uint8, {1, side, side, 1}}),
                             std::vector<uint8_t>(bytes, 9));
    };
    harness.process(kFlexible, frame(90, 8100));
    BOOST_CHECK_EQUAL(harness.push(frame(2, 3)), GST_FLOW_ERROR);
    BOOST_CHECK(harness.process(frame(2, 4)).bytes() ==
                Harness(element + " in-layout=nhwc").process(kFlexible, frame(2, 4)).bytes());
  });
}

BOOST_AUTO_TEST_CASE(no_type_takes_a_name_of_gstreamers) {
  for_elements(kAll, [](const std::string& element) {
    BOOST_CHECK(g_str_has_prefix(G_OBJECT_TYPE_NAME(Harness(element).element()), "GstKeel"));
  });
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
  for_elements(kTakesFrames, [&](const std::string& element) {
    for (const auto& [caps, word] : cases) Harness(element).check_refuses(caps, zeros(12), {word});
  });
}

BOOST_AUTO_TEST_CASE(bad_properties_are_refused_by_name) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {available_backends().back() == Backend::rvv ? "backend=neon" : "backend=rvv",
       {"not available", "scalar"}},
      {"backend=hip device-id=99",
       {count_devices() > 0 ? "device-id is 99" : "hip is not available"}},
      {"n-threads=-1", {"n-threads is -1"}},
      {"in-layout=nchw", {"nchw", "nhwc"}},
      {"in-layout=NHWC", {"NHWC", "lower-case"}},
      {"in-scale=0", {"scale 0"}},
      {"in-zero-point=256", {"256", "0 to 255"}},
      {"in-bits=12", {"in-bits is 12"}},
      {"out-layout=hw", {"lacks axis c"}},
      {"out-type=int8 out-scale=-2", {"-2"}},
      {"out-type=float32 out-scale=2", {"out-scale is 2", "out-type"}}};
  for_elements(kAll, [&](const std::string& element) {
    for (const auto& [property, words] : cases) {
      // A file has no layout to contradict.
      if (element.starts_with("keelnpydec") && property == "in-layout=nchw") continue;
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
  for_elements(kTakesFrames, [&](const std::string& element) {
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
