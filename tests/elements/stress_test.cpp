// What real pipelines do to an element. Each case is seeded and bounded.
#include <deque>
#include <thread>

#include "elements/every_element.hpp"

namespace keel::test {
namespace {

const std::string kChain =
    "keelarith op=sub operand=3 ! keeldepthwise weights=1,2,1,2,4,2,1,2,1 weight-scale=0.0625 ! "
    "keelnormalize out-width=24 out-height=16 ! keelgroupnorm activation=silu ! keelmean axes=w ! "
    "keelnpyenc ! keelnpydec ! appsink name=out sync=false max-buffers=2";

std::string camera(const std::string& properties, int width = 40, int height = 30) {
  return concat("videotestsrc pattern=zone-plate kx2=20 ky2=20 ", properties, " ! ",
                video_caps("RGB", width, height), " ! ");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(stress)

BOOST_AUTO_TEST_CASE(ten_thousand_renegotiations_match_fresh_elements) {
  Random random(3);
  for_elements(kAll, [&](const std::string& element) {
    const Harness harness(element);
    for (int step = 0; step * std::ssize(kAll) < 10'000;) {
      const Type type = random.pick(kAllTypes);
      const View view{
          type,
          {random.between(1, 2), random.between(1, 9), random.between(1, 9), random.between(1, 9)},
          random.one_in(2) ? "nchw" : "nhwc",
          random.quantization(type)};
      const VideoFrame frame(random.pick(kRgbFormats), random.between(1, 20), random.between(1, 9),
                             random);
      const bool video = random.one_in(2) && element != kAll.back();
      if (!takes(element, !video                           ? type
                          : frame.info.finfo->depth[0] > 8 ? Type::uint16
                                                           : Type::uint8))
        continue;
      const std::string caps = video ? frame.caps : tensor_caps(view);
      const Buffer buffer = video ? frame.buffer() : buffer_of(random.stored(view), type);
      const Sample running = harness.process(caps, Buffer(gst_buffer_ref(buffer.get())));
      const Sample fresh = Harness(element).process(caps, Buffer(gst_buffer_ref(buffer.get())));
      BOOST_REQUIRE_MESSAGE(running.bytes() == fresh.bytes(), "step " << step << ": " << caps);
      BOOST_REQUIRE(gst_caps_is_equal(running.caps.get(), fresh.caps.get()));
      BOOST_REQUIRE(running.geometry("dst") == fresh.geometry("dst"));
      ++step;
    }
  });
}

BOOST_AUTO_TEST_CASE(each_output_has_wholly_the_old_properties_or_wholly_the_new) {
  struct Change {
    std::string element;
    std::array<const char*, 2> properties;
    std::array<std::array<const char*, 2>, 2> values;
    std::array<double, 2> results;
  };
  const std::vector<Change> changes{
      {"keelnormalize", {"mean", "std"}, {{{"0", "1"}, {"4", "2"}}}, {10, 3}},
      {"keelgroupnorm mean=0 variance=1 epsilon=0",
       {"gamma", "beta"},
       {{{"1", "0"}, {"2", "5"}}},
       {10, 25}},
      {"keeldepthwise border=replicate",
       {"weights", "bias"},
       {{{"0,0,0,0,1,0,0,0,0", "0"}, {"2,0,0,0,0,0,0,0,0", "5"}}},
       {10, 25}},
      {"keelarith op=add",
       {"operand", "operand-layout"},
       {{{"1,1", "h"}, {"5,5,5,5", "w"}}},
       {11, 15}}};
  for (const Change& change : changes) {
    const Harness harness(change.element);
    const auto set = [&](int step) {
      const auto& [first, second] = change.values[step % 2];
      g_object_set(harness.element(), change.properties[0], first, change.properties[1], second,
                   nullptr);
    };
    set(0);
    harness.set_caps(tensor_caps({Type::uint8, {2, 4, 8}, "hwc"}));
    const std::jthread setter([&](const std::stop_token& stop) {
      for (int step = 0; !stop.stop_requested(); ++step, std::this_thread::yield()) set(step);
    });
    for (int frame = 0; frame < 1000; ++frame) {
      const Values result = harness.process(buffer_of(std::vector<uint8_t>(64, 10))).stored();
      BOOST_REQUIRE_MESSAGE(std::ranges::count(change.results, result(0)) == 1,
                            change.element << " gave " << result(0));
      BOOST_REQUIRE_EQUAL(cv::countNonZero(result != result(0)), 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(flushing_seeks_and_state_cycles_in_full_flow) {
  Random random(4);
  const std::vector<uint8_t> expected =
      Pipeline(camera("num-buffers=1") + kChain).play().at(0).bytes();
  const Pipeline pipeline(camera("") + kChain);
  for (int step = 0; step < 120; ++step) {
    pipeline.settle();
    gst_element_set_state(pipeline.element, GST_STATE_PLAYING);
    pipeline.settle();
    for (int frame = random.between(1, 4); frame > 0; --frame)
      BOOST_REQUIRE(pipeline.pull().value().bytes() == expected);
    if (random.one_in(2)) {
      gst_element_set_state(
          pipeline.element,
          random.pick(std::array{GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED}));
      continue;
    }
    const GstClockTime time = random.between(0, 100) * GST_SECOND;
    BOOST_REQUIRE(
        gst_element_seek_simple(pipeline.element, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, time));
    BOOST_REQUIRE_EQUAL(GST_BUFFER_PTS(pipeline.pull().value().buffer.get()), time);
  }
}

BOOST_AUTO_TEST_CASE(many_pipelines_at_once_with_frames_that_take_threads) {
  const std::string line = camera("num-buffers=4", 800, 600) + kChain;
  const std::vector<uint8_t> expected = Pipeline(line).play().at(0).bytes();
  std::vector<Sample> kept;
  {
    std::deque<Pipeline> pipelines;
    for (int count = 0; count < 12; ++count)
      gst_element_set_state(pipelines.emplace_back(line).element, GST_STATE_PLAYING);
    for (const Pipeline& pipeline : pipelines)
      std::ranges::move(pipeline.play(), std::back_inserter(kept));
  }
  BOOST_CHECK_EQUAL(std::ranges::count(kept, expected, &Sample::bytes), 48);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
