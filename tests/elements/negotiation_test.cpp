#include "elements/harness.hpp"

namespace keel::test {
namespace {

const std::string kRgb = video_caps("RGB", 4, 6);
constexpr size_t kRgbBytes = 72;

void check_fields(const Sample& sample,
                  const std::vector<std::pair<const char*, std::string>>& fields) {
  for (const auto& [field, value] : fields) BOOST_CHECK_EQUAL(sample.field(field), value);
}

Sample from_rgb(const std::string& element, const std::string& downstream) {
  return Harness(element, downstream).process(kRgb, zeros(kRgbBytes));
}

void check_conflict(const std::string& element, const std::string& downstream,
                    const std::vector<std::string>& words) {
  Harness(element, downstream).check_refuses(kRgb, zeros(kRgbBytes), words);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(negotiation)

BOOST_AUTO_TEST_CASE(defaults) {
  check_fields(from_rgb("keelnormalize", "ANY"), {{"format", "static"},
                                                  {"num_tensors", "1"},
                                                  {"dimensions", "4:6:3:1"},
                                                  {"types", "float32"},
                                                  {"layout", "nchw"},
                                                  {"channel-order", "rgb"},
                                                  {"scale", ""}});
  check_fields(from_rgb("keelmean", "ANY"),
               {{"dimensions", "3:1:1:1"}, {"types", "uint8"}, {"layout", "nhwc"}});
  check_fields(from_rgb("keelmean keep-dims=false", "ANY"),
               {{"dimensions", "3:1"}, {"layout", "nc"}});
  check_fields(from_rgb("keelmean keep-dims=false axes=all", "ANY"),
               {{"dimensions", "1"}, {"layout", ""}});
  const View half{Type::float16, {2, 5, 4}, "nwc"};
  BOOST_CHECK(Harness("keelgroupnorm").process(tensor_caps(half), zeros(80)).view() == half);
  check_fields(Harness("keelmean").process(tensor_caps({Type::int8, {4}, "", {0.5, -3}}), zeros(4)),
               {{"scale", "0.5"}, {"zero-point", "-3"}});
}

BOOST_AUTO_TEST_CASE(downstream_decides_type_layout_size_order_and_quantization) {
  const Sample sample = from_rgb(
      "keelnormalize preset=unit",
      "other/tensors,dimensions=3:10:20:1,types=int8,scale=0.25,zero-point=-128,channel-order=bgr");
  BOOST_CHECK(sample.view() == View({Type::int8, {1, 20, 10, 3}, "nhwc", {0.25, -128}}));
  BOOST_CHECK_EQUAL(sample.field("channel-order"), "bgr");
  check_equal(sample.stored(), Values(1, 600, -128));
  check_fields(from_rgb("keelgroupnorm", "other/tensors,types={float64,float16},layout=hwc"),
               {{"types", "float16"}, {"dimensions", "3:4:6"}});
  check_fields(from_rgb("keelgroupnorm", "other/tensors,types=int8,scale=1"), {{"scale", "1"}});
  check_fields(from_rgb("keelnormalize", "other/tensors,format=flexible"),
               {{"format", "flexible"}});
}

BOOST_AUTO_TEST_CASE(the_peers_spelling_of_dimensions_is_adopted) {
  for (const char* dimensions : {"3:4:6", "3:4:6:1", "3:4:6:1:1:1:1:1"}) {
    check_fields(from_rgb("keelgroupnorm", concat("other/tensors,dimensions=", dimensions)),
                 {{"dimensions", dimensions}, {"layout", "nhwc"}});
  }
  check_fields(from_rgb("keelmean", "other/tensors,dimensions=3"), {{"dimensions", "3"}});
}

BOOST_AUTO_TEST_CASE(a_change_of_layout_is_preferred_to_a_resize) {
  const Harness harness("keelnormalize", "other/tensors,dimensions=4:6:4:1");
  BOOST_CHECK_EQUAL(
      harness.process(tensor_caps({Type::uint8, {1, 4, 4, 6}, "nchw"}), zeros(96)).field("layout"),
      "nhwc");
}

BOOST_AUTO_TEST_CASE(the_older_caps_work_on_both_sides) {
  const Harness harness("keelmean in-layout=hwc", "other/tensor,type=float32");
  check_fields(
      harness.process("other/tensor,dimension=3:2:2:1,type=uint8,framerate=0/1", zeros(12)),
      {{"dimension", "3:1:1"}, {"type", "float32"}});
}

BOOST_AUTO_TEST_CASE(a_named_shape_binds) {
  const std::string model =
      "other/tensors,format=static,dimensions=9:9:3:1; other/tensors,format=flexible";
  check_conflict("keelgroupnorm", model, {"(1, 3, 6, 4)", "9:9:3:1"});
  check_conflict("keelnormalize out-width=8", model, {"(1, 3, 6, 8)", "9:9:3:1"});

  const View wrong{Type::uint8, {1, 3, 2, 2}};
  const auto flexible = [&] { return flexible_buffer(header_of(wrong), std::vector<uint8_t>(12)); };
  Harness("keelgroupnorm in-layout=nchw", model)
      .check_refuses(kFlexible, flexible(), {"(1, 3, 2, 2)", "9:9:3:1"});
  const Sample resized =
      Harness("keelnormalize in-layout=nchw", model).process(kFlexible, flexible());
  BOOST_CHECK_EQUAL(resized.field("format"), "flexible");
  BOOST_CHECK_EQUAL(resized.bytes().size(), 128 + 9 * 9 * 3 * 4);
}

BOOST_AUTO_TEST_CASE(conflicts_name_both_sides) {
  check_conflict("keelnormalize out-type=float16", "other/tensors,types=float32",
                 {"float16", "float32"});
  check_conflict("keelnormalize out-layout=nhwc", "other/tensors,layout=nchw", {"nhwc", "nchw"});
  check_conflict("keelmean out-scale=2", "other/tensors,scale=0.5", {"out-scale is 2", "0.5"});
  check_conflict("keelmean out-zero-point=2", "other/tensors,zero-point=9", {"is 2", "9"});
  check_conflict("keelmean", "other/tensors,dimensions=3:1", {"dimensions=(string)"});
  check_conflict("keelmean", "other/tensors,types=int64", {"int64"});
  check_conflict("keelmean", "other/tensors,num_tensors=2",
                 {"num_tensors=(int)1", "num_tensors=(int)2"});
  check_conflict("keelnormalize channel-order=rgb", "other/tensors,channel-order=bgr",
                 {"rgb", "bgr"});
  check_conflict("keelnormalize out-type=bfloat16", "other/tensors,format=flexible",
                 {"bfloat16", "flexible"});
  check_conflict("keelnormalize preset=contrast", "video/x-raw,format=GRAY8",
                 {"3 channels", "channel-order=gray"});
  Harness("keelmean", "other/tensors,format=static")
      .check_refuses(kFlexible, zeros(128), {"flexible", "static"});
}

BOOST_AUTO_TEST_CASE(an_input_layout_is_never_guessed) {
  for (const char* element :
       {"keelgroupnorm", "keelmean axes=hw", "keelnormalize out-layout=nchw",
        "keelnormalize out-width=4", "keelnormalize roi=0,0,1,1", "keelmean zones=1x1"}) {
    Harness(element).check_refuses(tensor_caps({Type::uint8, {1, 2, 2, 3}}), zeros(12),
                                   {"in-layout"});
  }
}

BOOST_AUTO_TEST_CASE(an_output_past_the_limit_is_refused) {
  Harness("keelnormalize")
      .check_refuses(video_caps("RGB", 20000, 20000), zeros(1), {"20000", "2 GiB"});
  check_conflict("keelnormalize out-width=40000", "ANY", {"40000", "32768"});
}

BOOST_AUTO_TEST_CASE(a_size_named_only_downstream_is_asked_of_upstream) {
  for (const char* dimensions : {"3:10:20:1", "10:20:3"}) {
    const Harness harness("keelgroupnorm",
                          concat("other/tensors,framerate=5/1,dimensions=", dimensions));
    const Owned<GstCaps> video(gst_caps_from_string("video/x-raw"));
    const Sample wanted{
        {}, Owned<GstCaps>(gst_pad_peer_query_caps(harness.harness->srcpad, video.get()))};
    check_fields(wanted, {{"width", "10"}, {"height", "20"}, {"framerate", "5/1"}});
  }
}

BOOST_AUTO_TEST_CASE(properties_and_downstream_may_change_while_playing) {
  const Harness harness("keelnormalize mean=0");
  harness.process(kRgb, zeros(kRgbBytes));
  harness.set("out-type", "uint8");
  BOOST_CHECK_EQUAL(harness.process(zeros(kRgbBytes)).bytes().size(), kRgbBytes);
  gst_harness_set_sink_caps_str(harness.harness, "other/tensors,dimensions=3:2:2");
  BOOST_CHECK_EQUAL(harness.process(zeros(kRgbBytes)).bytes().size(), 12);
  int width = -1;
  g_object_get(harness.element(), "out-width", &width, nullptr);
  BOOST_CHECK_EQUAL(width, 0);
}

BOOST_AUTO_TEST_CASE(video_of_the_same_size_stays_interlaced) {
  const Harness harness("keelnormalize mean=0", "video/x-raw");
  check_fields(harness.process(kRgb + ",interlace-mode=interleaved,pixel-aspect-ratio=2/1",
                               zeros(kRgbBytes)),
               {{"interlace-mode", "interleaved"}, {"pixel-aspect-ratio", "2/1"}});
}

BOOST_AUTO_TEST_CASE(tensors_have_no_row_padding) {
  const Harness harness("keelnormalize mean=0 out-type=uint8");
  BOOST_CHECK_EQUAL(
      harness.process(video_caps("RGB", 299, 299), zeros(size_t{900} * 299)).bytes().size(),
      268203);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
