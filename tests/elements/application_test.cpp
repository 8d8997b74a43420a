// keel/gst.hpp
#include "elements/every_element.hpp"
#include "keel/gst.hpp"

namespace keel::test {
namespace {

gst::MappedSample mapped(const Sample& sample) {
  const std::unique_ptr<GstSample, void (*)(GstSample*)> whole(
      gst_sample_new(sample.buffer.get(), sample.caps.get(), nullptr, nullptr),
      [](GstSample* own) { gst_sample_unref(own); });
  return gst::MappedSample(whole.get());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(application)

BOOST_AUTO_TEST_CASE(caps_for_a_view_lead_to_a_sample_with_that_view) {
  const View view{Type::int8, {1, 2, 2, 3}, "nhwc", {0.5, -3}};
  const Owned<GstCaps> caps(gst::caps_for(view));
  const Owned<gchar> text(gst_caps_to_string(caps.get()));
  const gst::MappedSample sample =
      mapped(Harness("keelnormalize mean=0", text.get())
                 .process(video_caps("RGB", 8, 8), buffer_of(std::vector<uint8_t>(192, 20))));
  BOOST_CHECK(sample.view() == view);
  BOOST_CHECK_EQUAL(static_cast<const int8_t*>(sample.data())[11], 37);
  BOOST_CHECK(!sample.device());
}

BOOST_AUTO_TEST_CASE(caps_for_a_view_describe_a_source_too) {
  const View view{Type::uint8, {2, 2}, "nc"};
  const Owned<GstCaps> caps(gst::caps_for(view));
  const Owned<gchar> text(gst_caps_to_string(caps.get()));
  check_equal(Harness("keelmean axes=c").process(text.get(), buffer_of({2, 4, 6, 8})).stored(),
              {3, 7});
}

BOOST_AUTO_TEST_CASE(frames_and_flexible_tensors_are_sources_for_the_library) {
  Random random(1);
  const VideoFrame frame("GBR", 5, 3, random);
  const gst::MappedSample planar =
      mapped({frame.buffer_with_meta(3), Owned<GstCaps>(gst_caps_from_string(frame.caps.c_str()))});
  const Tensor means({.shape = {3}});
  auto mean = make<Mean>();
  mean.reshape({}, planar.source(), means.view);
  mean.run(planar.planes(), means.data());
  check_close(means, expected_of("keelmean", frame.colours()));
  check_refused([&] { static_cast<void>(planar.view()); }, {"source()"});

  const View view{Type::uint8, {2, 1}};
  const gst::MappedSample flexible =
      mapped({flexible_buffer(header_of(view), {7, 8}),
              Owned<GstCaps>(gst_caps_from_string(kFlexible.c_str()))});
  BOOST_CHECK(flexible.view() == view);
  BOOST_CHECK_EQUAL(static_cast<const uint8_t*>(flexible.data())[1], 8);
  check_refused([] { const gst::MappedSample none(nullptr); }, {"null"});
}

BOOST_AUTO_TEST_CASE(a_box_maps_back_through_a_letterbox) {
  const Sample sample =
      Harness("keelnormalize preset=unit fit=letterbox out-width=64 out-height=64")
          .process(video_caps("GRAY8", 192, 108), zeros(192UL * 108));
  const auto [x, y, width, height] = gst::to_picture(sample.buffer.get(), {10, 14, 20, 36});
  check_equal(values_of({x, y, width, height}), {30, 0, 60, 108});
  check_refused([&] { static_cast<void>(gst::to_picture(sample.buffer.get(), {}, 1)); },
                {"item 1", "1 real"});
  check_refused([&] { static_cast<void>(gst::to_picture(zeros(1).get(), {})); },
                {"GstKeelGeometryMeta"});
}

BOOST_AUTO_TEST_CASE(static_registration_gets_on_with_the_installed_plugin) {
  const Harness before("keelmean");
  gst::register_plugin();
  gst::register_plugin();
  check_equal(
      Harness("keelmean").process(tensor_caps({Type::uint8, {2}}), buffer_of({2, 4})).stored(),
      {3});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
