// keeldepthwise. The kernel suite has its arithmetic.
#include <opencv2/imgproc.hpp>

#include "elements/every_element.hpp"
#include "support/npy.hpp"

namespace keel::test {

BOOST_AUTO_TEST_SUITE(filter)

BOOST_AUTO_TEST_CASE(edges_of_video_are_opencvs_sobel_in_the_same_format) {
  Random random(1);
  const Harness harness(
      "keeldepthwise weights=-1,0,1,-2,0,2,-1,0,1 border=replicate activation=abs");
  for (const std::string& format : kRgbFormats) {
    if (format.starts_with("GRAY16")) continue;
    const VideoFrame frame(format, 131, 37, random);
    const Sample sample = harness.process(frame.caps, frame.buffer_with_meta(5, true));
    BOOST_CHECK_EQUAL(sample.field("format"), format);
    Picture expected = frame.components;
    for (size_t c = 0; c < frame.colours().size(); ++c) {
      Values edges;
      cv::Sobel(frame.components[c], edges, CV_64F, 1, 0, 3, 1, 0, cv::BORDER_REPLICATE);
      expected[c] = cv::Mat(cv::min(cv::abs(edges), 255));
    }
    check_equal(join_channels(sample.picture()), join_channels(expected));
  }
}

BOOST_AUTO_TEST_CASE(each_channel_of_any_format_has_its_own_weights) {
  Random random(2);
  std::vector<float> weights(27);
  for (int c = 0; c < 3; ++c) weights[9 * c + 4] = static_cast<float>(c + 1);
  const NpyFile file(Parameter({3, 1, 3, 3}, weights));
  const Harness harness("keeldepthwise out-type=int16");
  harness.set("weights", file.path.string());
  for (const char* format : {"RGB", "BGR", "xBGR", "GBR"}) {
    const VideoFrame frame(format, 20, 3, random);
    const Sample sample = harness.process(frame.caps, frame.buffer());
    const Picture& in = frame.components;
    check_equal(permute(sample.stored(), sample.view(), "nchw"),
                join_channels({in[0], Values(2 * in[1]), Values(3 * in[2])}));
  }
}

BOOST_AUTO_TEST_CASE(the_geometry_properties) {
  const std::string caps = tensor_caps({Type::uint8, {1, 4, 6, 1}, "nhwc"});
  for (const auto& [properties, shape, first] : std::vector<std::tuple<std::string, Shape, double>>{
           {"stride=2", {1, 2, 3, 1}, 9},
           {"stride=1,2 bias=5", {1, 4, 3, 1}, 11},
           {"padding=valid dilation=1,2", {1, 2, 2, 1}, 9},
           {"padding=2,0,0,1 weight-zero-point=-1", {1, 4, 5, 1}, 6},
           {"border=replicate activation=relu6", {1, 4, 6, 1}, 6}}) {
    const Sample sample = Harness("keeldepthwise weights=1,1,1,1,1,1,1,1,1 " + properties)
                              .process(caps, buffer_of(std::vector<uint8_t>(24, 1)));
    BOOST_CHECK_MESSAGE(sample.view().shape == shape && sample.stored()(0) == first, properties);
  }
}

BOOST_AUTO_TEST_CASE(mistakes_are_refused_with_their_fix) {
  const std::string caps = video_caps("GRAY8", 4, 4);
  const std::string element = "keeldepthwise weights=1,1,1,1,1,1,1,1,1 ";
  Harness("keeldepthwise").check_refuses(caps, zeros(16), {"weights is not set"});
  Harness("keeldepthwise weights=.1,.1,.1,.1,.1,.1,.1,.1,.1")
      .check_refuses(caps, zeros(16), {"weight-scale"});
  Harness(element + "stride=2x2").check_refuses(caps, zeros(16), {"'2x2'", "h,w"});
  Harness(element + "padding=1").check_refuses(caps, zeros(16), {"'1'", "top,left,bottom,right"});
  Harness(element).check_refuses(video_caps("GRAY16_LE", 4, 4), zeros(32), {"uint16"});
  const NpyFile file(Parameter({1, 3, 3, 1}, std::vector<float>(9, 1)));
  const Harness layer("keeldepthwise weight-scale=0.01");
  layer.set("weights", file.path.string());
  layer.check_refuses(caps, zeros(16), {"out-scale"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
