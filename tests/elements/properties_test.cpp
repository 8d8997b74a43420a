// Each element's own properties reach its operation.
#include <gst/controller/controller.h>

#include "elements/harness.hpp"
#include "support/npy.hpp"

namespace keel::test {
namespace {

Values of_list(const std::string& properties, const std::vector<double>& list) {
  const View view{Type::float32, {std::ssize(list)}};
  return Harness("keelnormalize " + properties)
      .process(tensor_caps(view), buffer_of(values_of(list), view.type))
      .stored();
}

Values of_red(const std::string& properties, const std::string& format = "RGB") {
  Random random(1);
  VideoFrame frame(format, 1, 1, random);
  for (int channel = 0; channel < 3; ++channel) frame.components[channel] = channel == 0 ? 255 : 0;
  return Harness("keelnormalize " + properties).process(frame.caps, frame.buffer()).stored();
}

void check_near(const Values& found, const std::vector<double>& expected) {
  check_close(found, {}, values_of(expected), 5e-5);
}

void check_refused_on_video(const std::string& element, const std::vector<std::string>& words) {
  Harness(element).check_refuses(video_caps("RGB", 4, 4), zeros(48), words);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(properties)

BOOST_AUTO_TEST_CASE(statistics_that_are_set_unset_or_auto) {
  check_equal(of_list("", {0, 2}), {-1, 1});
  check_equal(of_list("mean=auto", {0, 4}), {-1, 1});
  check_equal(of_list("mean=auto std=4", {0, 4}), {-0.5, 0.5});
  check_equal(of_list("mean=1", {0, 4}), {-1, 3});
  check_equal(of_list("std=2", {0, 4}), {0, 2});
  check_equal(of_list("mean=1 std=auto", {3, 3}), {1, 1});
  check_equal(of_list("mean=\"<1, 2>\" std=[2,4] scale=2 shift=1", {3, 4}), {3, 2});
  check_equal(of_list("ddof=1 epsilon=2", {0, 2}), {-0.5, 0.5});
  check_equal(of_list("min-std=4", {0, 2}), {-0.25, 0.25});
}

BOOST_AUTO_TEST_CASE(presets_follow_the_colour_and_yield_to_properties) {
  for (const char* format : {"RGB", "BGR", "BGRx", "xRGB", "GBR"}) {
    check_near(of_red("preset=imagenet", format), {2.2489, -2.0357, -1.8044});
    check_near(of_red("preset=imagenet channel-order=bgr", format), {-1.8044, -2.0357, 2.2489});
    check_near(of_red("mean=1,2,3 channel-order=bgr", format), {-1, -2, 252});
  }
  check_near(of_red("preset=clip"), {1.9303, -1.7521, -1.4802});
  check_near(of_red("preset=unit"), {1, 0, 0});
  check_near(of_red("preset=signed"), {1, -1, -1});
  check_near(of_red("preset=unit channel-order=gray"), {0.299});
  check_near(of_red("std=1 preset=signed"), {0.5, -0.5, -0.5});
  check_near(of_red("preset=signed std=1"), {0.5, -0.5, -0.5});
}

BOOST_AUTO_TEST_CASE(unit_range_divides_by_the_maximum_of_the_bits) {
  const auto gray = [] { return buffer_of(values_of({4095, 0}), Type::uint16); };
  const std::string caps = video_caps("GRAY16_LE", 2, 1);
  check_near(Harness("keelnormalize preset=unit in-bits=12").process(caps, gray()).stored(),
             {1, 0});
  check_near(Harness("keelnormalize preset=unit").process(caps, gray()).stored(),
             {4095 / 65535.0, 0});
  check_near(Harness("keelnormalize preset=unit in-bits=12", "other/tensors,dimensions=2:1:3:1")
                 .process(caps, gray())
                 .stored(),
             {1, 0, 1, 0, 1, 0});
}

BOOST_AUTO_TEST_CASE(the_three_mix_ups_are_refused_with_their_fix) {
  check_refused_on_video("keelnormalize mean=0.485,0.456,0.406", {"unit-range=true"});
  check_refused_on_video("keelnormalize unit-range=true mean=127.5", {"127.5", "unit-range=false"});
  check_refused_on_video("keelnormalize preset=imagenet out-type=int8", {"out-scale"});
  check_refused_on_video("keelnormalize out-type=uint8", {"computed std", "out-scale"});
  check_refused_on_video("keelgroupnorm out-type=int8", {"out-scale", "gamma"});
  check_near(of_red("mean=0.5 in-scale=1"), {254.5, -0.5, -0.5});
  check_near(of_red("preset=unit scale=100 out-type=int8"), {100, 0, 0});
}

BOOST_AUTO_TEST_CASE(bad_values_are_refused_by_name) {
  check_refused_on_video("keelnormalize std=0", {"std holds 0"});
  check_refused_on_video("keelnormalize mean=1,2", {"mean has 2", "1 or 3"});
  check_refused_on_video("keelnormalize mean=absent.npy", {"mean", "absent.npy", "No such file"});
  check_refused_on_video("keelnormalize mean=half", {"mean", "'half'"});
  check_refused_on_video("keelnormalize axes=\"\"", {"axes"});
  check_refused_on_video("keelnormalize ddof=16", {"ddof is 16"});
  check_refused_on_video("keelnormalize smoothing=-1", {"smoothing is -1"});
  check_refused_on_video("keelnormalize roi=1,2,3", {"1,2,3", "x,y,w,h"});
  check_refused_on_video("keelnormalize roi=9,9,3,3", {"9,9,3,3", "4x4"});
  check_refused_on_video("keelgroupnorm groups=2", {"groups is 2"});
  check_refused_on_video("keelgroupnorm gamma=auto", {"gamma", "'auto'"});
  check_refused_on_video("keelmean zones=4", {"'4'", "4x3"});
  check_refused_on_video("keelmean zones=5x1", {"5x1", "4x4"});
}

BOOST_AUTO_TEST_CASE(group_norm_with_files_and_statistics) {
  Random random(2);
  const View view{Type::float32, {2, 8, 5, 5}, "nchw"};
  const GroupNorm::Options options{.groups = 4,
                                   .epsilon = 0.5,
                                   .gamma = random.parameter({8}, 0.5, 2),
                                   .beta = random.parameter({8}, -1, 1),
                                   .activation = Activation::silu};
  const Tensor input(view, random.stored(view));
  const Harness harness(
      "keelgroupnorm in-layout=nchw groups=4 epsilon=0.5 activation=silu post-messages=true");
  harness.set("gamma", NpyFile(options.gamma).path);
  harness.set("beta", NpyFile(options.beta).path);
  const Sample sample =
      harness.process(tensor_caps({view.type, view.shape}), buffer_of(input.bytes()));
  check_close(sample.stored(), view, group_normalized(input.real(), view, options));

  const auto statistics = harness.statistics();
  check_equal(values_of(numbers_of(statistics.get(), "shape")), {2, 4});
  check_close(values_of(numbers_of(statistics.get(), "mean")), {},
              Values(group_sums(input.real(), {8, 50}, {1}) / 50));
  BOOST_CHECK_EQUAL(numbers_of(statistics.get(), "variance").size(), 8);
}

BOOST_AUTO_TEST_CASE(posted_means_are_unrounded_and_real) {
  const Harness harness("keelmean post-messages=true");
  check_equal(
      harness.process(tensor_caps({Type::uint8, {2}, "", {0.5, 1}}), buffer_of({2, 3})).stored(),
      {3});
  check_equal(values_of(numbers_of(harness.statistics().get(), "mean")), {0.75});
}

BOOST_AUTO_TEST_CASE(scale_follows_a_control_source) {
  const Harness harness("keelnormalize mean=0");
  GstControlSource* source = gst_interpolation_control_source_new();
  g_object_set(source, "mode", GST_INTERPOLATION_MODE_LINEAR, nullptr);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source), 0, 0);
  gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(source), 4 * GST_SECOND, 8);
  GstObject* object = GST_OBJECT(harness.element());
  gst_object_add_control_binding(object,
                                 gst_direct_control_binding_new_absolute(object, "scale", source));
  gst_object_unref(source);
  harness.set_caps(tensor_caps({Type::uint8, {1}}));
  for (const double seconds : {0, 1, 3}) {
    check_equal(harness.process(timed(buffer_of(std::vector<uint8_t>{1}), seconds)).stored(),
                {2 * seconds});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
