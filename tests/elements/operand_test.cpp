// keelarith: its operand as a parameter and as a stream, and what GstAggregator leaves to it.
#include <thread>

#include "elements/every_element.hpp"
#include "support/npy.hpp"

namespace keel::test {
namespace {

const std::string kOne = tensor_caps({Type::uint8, {1}});

Buffer byte(uint8_t value, std::optional<double> seconds = {}, std::optional<double> length = {}) {
  Buffer buffer = buffer_of(std::vector{value});
  if (length) GST_BUFFER_DURATION(buffer.get()) = std::llround(*length * GST_SECOND);
  return seconds ? timed(std::move(buffer), *seconds) : std::move(buffer);
}

/// Two appsrcs into one keelarith.
struct TwoStreams : Pipeline {
  explicit TwoStreams(const std::string& properties = "op=add", const std::string& sources = "")
      : Pipeline(concat("appsrc name=x format=time ", sources, " caps=\"", kOne,
                        "\" ! keelarith name=keel backend=", name(backend_under_test()), " ",
                        properties, " ! appsink name=out sync=false ", "appsrc name=y format=time ",
                        sources, " caps=\"", kOne, "\" ! keel.operand")) {
    gst_element_set_state(element, GST_STATE_PLAYING);
  }

  void push(const char* source, const Buffer& buffer, const std::string& caps = kOne) const {
    const Owned<GstCaps> parsed(gst_caps_from_string(caps.c_str()));
    GstSample* sample = gst_sample_new(buffer.get(), parsed.get(), nullptr, nullptr);
    GstFlowReturn flow = GST_FLOW_ERROR;
    g_signal_emit_by_name((*this)[source], "push-sample", sample, &flow);
    gst_sample_unref(sample);
  }

  void end(const char* source) const {
    GstFlowReturn flow = GST_FLOW_ERROR;
    g_signal_emit_by_name((*this)[source], "end-of-stream", &flow);
  }

  /// All the bytes that come out, once the main stream has ended.
  [[nodiscard]] Values rest() const {
    end("x");
    std::vector<double> values;
    while (const auto sample = pull())
      std::ranges::copy(sample->bytes(), std::back_inserter(values));
    return values_of(values);
  }

  [[nodiscard]] std::string last_word() const {
    return first_error(GST_ELEMENT_BUS(element), 60 * GST_SECOND);
  }
};

/// The element keeps it alive.
GstPad* pad_of(GstElement* element, const char* name) {
  GstPad* pad = gst_element_get_static_pad(element, name);
  return gst_object_unref(pad), pad;
}

/// A pad stores an event only after its handler has returned. This makes that moment last.
void hide_end_from_sticky_events(GstElement* element) {
  const auto deliver = [](GstPad* pad, GstPadProbeInfo* info, gpointer) {
    GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
    if (GST_EVENT_TYPE(event) != GST_EVENT_EOS) return GST_PAD_PROBE_OK;
    GST_PAD_EVENTFULLFUNC(pad)(pad, GST_OBJECT_PARENT(pad), event);
    return GST_PAD_PROBE_HANDLED;
  };
  gst_pad_add_probe(pad_of(element, "operand"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, deliver,
                    nullptr, nullptr);
}

/// Drives a keelarith from the test's thread, and notes what leaves it.
struct Driven : Harness {
  explicit Driven(const std::string& properties) : Harness("keelarith op=add " + properties) {
    const auto note = [](GstPad*, GstPadProbeInfo* info, gpointer data) {
      auto& self = *static_cast<Driven*>(data);
      if ((info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
        uint8_t value = 0;
        gst_buffer_extract(GST_PAD_PROBE_INFO_BUFFER(info), 0, &value, 1);
        self.seen.push_back(value);
        self.last_was_direct = std::this_thread::get_id() == self.driver;
      } else if (gst_event_has_name(GST_PAD_PROBE_INFO_EVENT(info), "mark")) {
        self.seen.push_back(kMark);
      }
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(pad_of(element(), "src"), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note, this,
                      nullptr);
    set_caps(kOne);
  }

  /// Only the last frame is waited for.
  void push_frames(std::initializer_list<int> values) const {
    for (const int value : std::span(values).first(values.size() - 1)) {
      if (value != kMark) {
        gst_harness_push(harness, byte(value).release());
        continue;
      }
      gst_harness_push_event(harness, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                                                           gst_structure_new_empty("mark")));
    }
    push(byte(std::span(values).back()));
  }

  static constexpr int kMark = -1;
  std::thread::id driver = std::this_thread::get_id();
  std::vector<double> seen;
  bool last_was_direct = false;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(operand)

BOOST_AUTO_TEST_CASE(video_stays_video_in_its_format_with_its_alpha) {
  Random random(1);
  const Harness harness("keelarith op=sub operand=1,2,3");
  for (const std::string& format : kRgbFormats) {
    const VideoFrame frame(format, 70, 5, random);
    harness.set("operand", frame.components.size() > 1 ? "1,2,3" : "1");
    const Sample sample = harness.process(frame.caps, frame.buffer_with_meta(3));
    BOOST_CHECK_EQUAL(sample.field("format"), format);
    Picture expected = frame.components;
    for (int c = 0; c < std::ssize(frame.colours()); ++c)
      expected[c] = cv::Mat(cv::max(frame.components[c] - (c + 1), 0));
    check_equal(join_channels(sample.picture()), join_channels(expected));
  }
}

BOOST_AUTO_TEST_CASE(a_comparison_of_deep_video_is_a_mask_of_bytes) {
  const Harness harness("keelarith op=greater operand=300");
  const Sample sample = harness.process(video_caps("GRAY16_LE", 4, 1),
                                        buffer_of(values_of({0, 300, 301, 9000}), Type::uint16));
  BOOST_CHECK_EQUAL(sample.field("format"), "GRAY8");
  check_equal(join_channels(sample.picture()), {0, 0, 255, 255});
}

BOOST_AUTO_TEST_CASE(a_file_of_the_pictures_size_corrects_each_pixel_within_its_bits) {
  const NpyFile gain(Parameter({2, 2}, {0.5, 1, 2, 8}));
  const Harness harness("keelarith op=mul in-bits=12");
  harness.set("operand", gain.path.string());
  const Sample sample =
      harness.process(video_caps("GRAY16_LE", 2, 2), buffer_of(Values(1, 4, 1000.0), Type::uint16));
  check_equal(join_channels(sample.picture()), {500, 1000, 2000, 4095});
}

BOOST_AUTO_TEST_CASE(int32_and_wrapping) {
  const View view{Type::int32, {2}};
  check_equal(Harness("keelarith op=add operand=2147483647")
                  .process(tensor_caps(view), buffer_of(values_of({1, -2}), view.type))
                  .stored(),
              {2147483647, 2147483645});
  check_equal(
      Harness("keelarith op=add operand=250 overflow=wrap").process(kOne, byte(10)).stored(), {4});
}

BOOST_AUTO_TEST_CASE(what_is_missing_is_named) {
  Harness("keelarith operand=1").check_refuses(kOne, byte(1), {"op is not set"});
  Harness("keelarith op=add").check_refuses(kOne, byte(1), {"no operand", "operand pad"});
  Harness("keelarith op=add operand=one").check_refuses(kOne, byte(1), {"operand: 'one'"});
  Harness("keelarith op=add operand=1 operand-scale=0")
      .check_refuses(kOne, byte(1), {"operand has scale 0"});
}

BOOST_AUTO_TEST_CASE(one_operand_serves_the_whole_stream_after_its_end) {
  const TwoStreams streams;
  for (int frame = 0; frame < 4; ++frame) streams.push("x", byte(frame, frame, 1));
  // The element waits for the first operand, however late and whatever its time.
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  streams.push("y", byte(100, 2, 1));
  streams.end("y");
  check_equal(streams.rest(), {100, 101, 102, 103});
}

BOOST_AUTO_TEST_CASE(frames_stay_on_their_thread_and_in_order_with_events) {
  constexpr int kMark = Driven::kMark;
  const Driven driven("operand=100");
  driven.push_frames({1, 2, 3, kMark, 4, kMark, kMark, 5, 6, 7});
  check_equal(values_of(driven.seen), {101, 102, 103, kMark, 104, kMark, kMark, 105, 106, 107});
  BOOST_CHECK(driven.last_was_direct);
}

BOOST_AUTO_TEST_CASE(an_operand_that_ended_can_start_again) {
  const Driven driven("");
  GstHarness* operand = gst_harness_new_with_element(driven.element(), "operand", nullptr);
  gst_harness_set_src_caps_str(operand, kOne.c_str());
  gst_harness_push(operand, byte(100).release());
  gst_harness_push_event(operand, gst_event_new_eos());
  driven.push_frames({1, 2, 3});
  driven.push_frames({4, 5});
  BOOST_CHECK(driven.last_was_direct);

  gst_harness_push_event(operand, gst_event_new_flush_start());
  gst_harness_push_event(operand, gst_event_new_flush_stop(TRUE));
  gst_harness_set_src_caps_str(operand, kOne.c_str());
  gst_harness_push(operand, byte(200).release());
  driven.push_frames({6});
  BOOST_CHECK(!driven.last_was_direct);
  check_equal(values_of(driven.seen), {101, 102, 103, 104, 105, 206});
  gst_harness_teardown(operand);
}

BOOST_AUTO_TEST_CASE(another_frame_rate_pairs_by_running_time) {
  for (const bool durations : {true, false}) {
    const auto run = [&](int frames, int operands) {
      const TwoStreams streams;
      const auto fill = [&](const char* source, int count, int step) {
        for (int at = 0; at < count; ++at) {
          streams.push(source, byte(at * step, 1.0 * at / count,
                                    durations ? std::optional(1.0 / count) : std::nullopt));
        }
      };
      fill("x", frames, 1);
      fill("y", operands, 10);
      streams.end("y");
      return streams.rest();
    };
    check_equal(run(6, 2), {0, 1, 2, 13, 14, 15});
    check_equal(run(3, 9), {0, 31, 62});
    check_equal(run(3, 3), {0, 11, 22});
    check_equal(run(5, 3), {0, 1, 12, 13, 24});
  }
}

BOOST_AUTO_TEST_CASE(running_time_counts_and_not_the_timestamp) {
  const TwoStreams streams;
  gst_pad_set_offset(GST_PAD(streams["y"]->srcpads->data), GST_SECOND);
  for (int at = 0; at < 3; ++at)
    streams.push("x", byte(at, at, 1)), streams.push("y", byte(10 * at, at, 1));
  streams.end("y");
  check_equal(streams.rest(), {0, 1, 12});
}

BOOST_AUTO_TEST_CASE(buffers_without_times_pair_in_order) {
  const TwoStreams streams;
  for (int at = 0; at < 4; ++at) streams.push("x", byte(at));
  for (int at = 1; at < 4; ++at) streams.push("y", byte(10 * at));
  streams.end("y");
  check_equal(streams.rest(), {10, 21, 32, 33});
}

BOOST_AUTO_TEST_CASE(the_stream_ends_with_the_main_input_though_the_operand_goes_on) {
  const TwoStreams streams;
  streams.push("x", byte(1, 0, 1));
  streams.push("y", byte(10, 0, 1));
  check_equal(streams.rest(), {11});
}

BOOST_AUTO_TEST_CASE(an_operand_that_outlasts_the_stream_holds_up_no_other_branch) {
  const std::string source = "videotestsrc num-buffers=";
  const std::string caps = " ! " + video_caps("GRAY8", 4, 1) + " ! ";
  const Pipeline pipeline(concat(source, 2, caps, "keelarith name=keel op=sub ! fakesink ", source,
                                 40, caps,
                                 "tee name=both ! queue max-size-buffers=2 ! keel.operand both. ! "
                                 "queue ! appsink name=out sync=false"));
  BOOST_CHECK_EQUAL(pipeline.play().size(), 40);
}

BOOST_AUTO_TEST_CASE(a_held_operand_keeps_its_shape_and_quantization) {
  const TwoStreams streams("op=add operand-zero-point=1");
  streams.push("y", byte(11, 0));
  streams.push("y", timed(buffer_of(std::vector<uint8_t>{11, 21}), 2),
               tensor_caps({Type::uint8, {2}, "", {2, 0}}));
  streams.end("y");
  for (int at = 0; at < 3; ++at) streams.push("x", byte(at, at, 1));
  check_equal(streams.rest(), {10, 11, 22, 42});
}

BOOST_AUTO_TEST_CASE(a_gap_in_the_operand_is_not_an_operand) {
  const TwoStreams streams;
  Buffer gap = timed(Buffer(gst_buffer_new()), 1);
  GST_BUFFER_DURATION(gap.get()) = GST_SECOND;
  GST_BUFFER_FLAG_SET(gap.get(), GST_BUFFER_FLAG_GAP);
  streams.push("y", byte(10, 0, 1));
  streams.push("y", gap);
  streams.push("y", byte(20, 2, 1));
  for (int at = 0; at < 3; ++at) streams.push("x", byte(at, at, 1));
  check_equal(streams.rest(), {10, 11, 22});
}

BOOST_AUTO_TEST_CASE(a_stalled_live_operand_stalls_nothing) {
  const TwoStreams streams("op=add", "is-live=true");
  streams.push("y", byte(10, 0, 0.001));
  for (int at = 0; at < 3; ++at) streams.push("x", byte(at, 0.01 * at, 0.01));
  for (int at = 0; at < 3; ++at) BOOST_CHECK_EQUAL(streams.pull().value().bytes().at(0), 10 + at);
}

BOOST_AUTO_TEST_CASE(an_error_is_posted_before_the_stream_ends) {
  const TwoStreams empty;
  empty.push("x", byte(1));
  empty.end("y");
  check_mentions(empty.last_word(), {"keel:", "without a buffer"});
  const TwoStreams both("op=add operand=1");
  both.push("x", byte(1));
  both.push("y", byte(1));
  check_mentions(both.last_word(), {"keel:", "two operands"});
  const TwoStreams short_buffer;
  short_buffer.push("x", byte(1));
  short_buffer.push("y", byte(1), tensor_caps({Type::uint8, {2}}));
  check_mentions(short_buffer.last_word(), {"keel:", "1 bytes"});
}

BOOST_AUTO_TEST_CASE(a_seek_works_whether_the_operand_can_seek_or_not) {
  const std::string gray = " ! video/x-raw,format=GRAY8,width=4,height=1,framerate=10/1 ! ";
  for (const bool seekable : {true, false}) {
    const Pipeline pipeline(
        concat("videotestsrc pattern=white", gray,
               "keelarith name=keel op=sub ! appsink name=out sync=false max-buffers=1 ",
               seekable ? "videotestsrc pattern=black" : "appsrc name=y format=time", gray,
               "keel.operand"));
    gst_element_set_state(pipeline.element, GST_STATE_PLAYING);
    if (!seekable) {
      hide_end_from_sticky_events(pipeline["keel"]);
      GstFlowReturn flow = GST_FLOW_ERROR;
      g_signal_emit_by_name(pipeline["y"], "push-buffer",
                            buffer_of(std::vector<uint8_t>(4, 9)).get(), &flow);
      g_signal_emit_by_name(pipeline["y"], "end-of-stream", &flow);
    }
    const std::vector<uint8_t> expected = pipeline.pull().value().bytes();
    for (const GstClockTime time : {50 * GST_SECOND, 7 * GST_SECOND, 90 * GST_SECOND}) {
      pipeline.settle();
      BOOST_REQUIRE(
          gst_element_seek_simple(pipeline.element, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, time));
      const Sample sample = pipeline.pull().value();
      BOOST_CHECK_EQUAL(GST_BUFFER_PTS(sample.buffer.get()), time);
      BOOST_CHECK(sample.bytes() == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_seek_that_the_source_cannot_do_loses_nothing) {
  const TwoStreams streams;
  streams.push("y", byte(10, 0, 1));
  streams.end("y");
  streams.push("x", byte(1, 0, 1));
  streams.settle();
  BOOST_CHECK(!gst_element_seek_simple(streams.element, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
  streams.push("x", byte(2, 1, 1));
  check_equal(streams.rest(), {11, 12});
}

BOOST_AUTO_TEST_CASE(the_stream_goes_on_when_a_source_refuses_one_seek) {
  const std::string gray = " ! video/x-raw,format=GRAY8,width=4,height=1,framerate=10/1 ! ";
  for (const std::string pad_name : {"sink", "operand"}) {
    const Pipeline pipeline(concat("videotestsrc", gray,
                                   "keelarith name=keel op=sub ! appsink name=out sync=false ",
                                   "max-buffers=1 videotestsrc", gray, "keel.operand"));
    const auto refuse = [](GstPad*, GstObject*, GstEvent* event) -> gboolean {
      return gst_event_unref(event), FALSE;
    };
    gst_pad_set_event_function(GST_PAD_PEER(pad_of(pipeline["keel"], pad_name.c_str())), refuse);
    gst_element_set_state(pipeline.element, GST_STATE_PLAYING);
    pipeline.settle();
    const bool moved = gst_element_seek_simple(pipeline.element, GST_FORMAT_TIME,
                                               GST_SEEK_FLAG_FLUSH, 50 * GST_SECOND);
    BOOST_CHECK_EQUAL(moved, pad_name == "operand");
    for (int frame = 0; frame < 5; ++frame)
      BOOST_CHECK_EQUAL(GST_BUFFER_PTS(pipeline.pull().value().buffer.get()) >= 50 * GST_SECOND,
                        moved);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
