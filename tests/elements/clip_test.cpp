// The three elements in a row, on a real clip.
#include "elements/harness.hpp"
#include "pipelines/application.hpp"

namespace keel::test {

BOOST_AUTO_TEST_SUITE(clip)

BOOST_AUTO_TEST_CASE(the_means_of_each_frame_are_opencvs) {
  const example::Pipeline pipeline(
      "filesrc location=/usr/share/doc/opencv-doc/examples/data/tree.avi ! decodebin ! "
      "videoconvert ! "
      "keelnormalize name=first preset=imagenet ! keelgroupnorm groups=1 out-type=int8 "
      "out-scale=0.03 ! "
      "keelmean post-messages=true ! fakesink");
  std::vector<Sample> frames;
  pipeline.watch("first", "sink", [&](GstPadProbeInfo* info) {
    frames.push_back(
        {Buffer(gst_buffer_copy_deep(GST_PAD_PROBE_INFO_BUFFER(info))),
         Owned<GstCaps>(gst_pad_get_current_caps(GST_PAD(pipeline["first"]->sinkpads->data)))});
  });
  std::vector<std::vector<double>> means;
  pipeline.play(
      [&](const GstStructure* statistics) { means.push_back(numbers_of(statistics, "mean")); });

  BOOST_REQUIRE_GT(frames.size(), 50);
  BOOST_REQUIRE_EQUAL(means.size(), frames.size());
  const Normalize::Options imagenet{.mean = Parameter{0.485F, 0.456F, 0.406F},
                                    .std = Parameter{0.229F, 0.224F, 0.225F}};
  for (size_t index = 0; index < frames.size(); ++index) {
    const Picture picture = frames[index].picture();
    const View view{.shape = {1, 3, picture[0].rows, picture[0].cols}, .layout = "nchw"};
    const Values real = group_normalized(
        normalized(Values(join_channels(picture) / 255), view, imagenet, {}), view, {});
    const Values steps = decode(encode(Values(real / 0.03), Type::int8), Type::int8);
    // One level's pixels may round the other way, where they lie within 0.01 of a tie.
    check_close(values_of(means[index]), {},
                Values(group_sums(steps, view.shape, {2, 3}) * 0.03 / picture[0].size().area()),
                1e-3);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
