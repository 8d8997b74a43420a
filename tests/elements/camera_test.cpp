// From a camera's frames: YUV, resizing, regions, video output, contrast and metering.
#include "elements/harness.hpp"

namespace keel::test {
namespace {

const std::vector<std::string> kYuvFormats = {"NV12", "NV21", "I420", "YV12",     "YUY2",
                                              "UYVY", "Y42B", "Y444", "P010_10LE"};
const std::vector<std::string> kFilters = {"bilinear", "antialias", "bicubic", "area", "nearest"};
constexpr double kSlack = 0.05;

Yuv yuv_of(const VideoFrame& frame) {
  const GstVideoFormatInfo& format = *frame.info.finfo;
  return {.subsample_x = 1 << format.w_sub[1],
          .subsample_y = 1 << format.h_sub[1],
          .depth = static_cast<int>(format.depth[0])};
}

Buffer with_regions(Buffer buffer, const std::vector<Rect>& regions, const char* type = "face") {
  for (const auto& [x, y, width, height] : regions) {
    gst_buffer_add_video_region_of_interest_meta(buffer.get(), type, x, y, width, height)->id =
        static_cast<int>(100 + x);
  }
  return buffer;
}

void check_geometry(const Sample& sample, const char* field,
                    std::initializer_list<double> expected) {
  check_equal(values_of(sample.geometry(field)), expected);
}

Buffer gray16(const Values& values) { return buffer_of(values, Type::uint16); }

}  // namespace

BOOST_AUTO_TEST_SUITE(camera)

BOOST_AUTO_TEST_CASE(each_yuv_format_matrix_range_filter_and_fit) {
  const std::vector<std::tuple<int, double, double>> matrices{
      {4, 0.299, 0.114}, {3, 0.2126, 0.0722}, {6, 0.2627, 0.0593}};
  const std::vector<std::pair<cv::Size, cv::Size>> sizes{
      {{53, 31}, {20, 20}}, {{5, 3}, {16, 12}}, {{1, 1}, {3, 2}}, {{8, 2}, {8, 2}}};
  Random random(1);
  const Harness harness("keelnormalize mean=0 pad-value=10,20,30");
  const auto check_case = [&](const std::string& format, const auto& matrix, bool full,
                              size_t filter, const char* fit, const auto& size) {
    const auto& [from, to] = size;
    const VideoFrame frame(format, from.width, from.height, random);
    Yuv yuv = yuv_of(frame);
    std::tie(std::ignore, yuv.kr, yuv.kb) = matrix;
    yuv.full_range = full;
    const int siting = random.between(0, 2);
    yuv.cosited_x = siting > 0;
    yuv.cosited_y = siting > 1;
    const std::string caps =
        concat(frame.caps, ",colorimetry=", full ? 1 : 2, ":", std::get<0>(matrix),
               ":5:1,chroma-site=", std::array{"jpeg", "mpeg2", "cosited"}[siting]);
    g_object_set(harness.element(), "out-width", to.width, "out-height", to.height, "filter",
                 static_cast<int>(filter), nullptr);
    harness.set("fit", fit);
    BOOST_TEST_CONTEXT(caps << " " << kFilters[filter] << " " << fit) {
      const Sample sample = harness.process(
          caps, random.one_in(2) ? frame.buffer() : frame.buffer_with_meta(8, random.one_in(3)));
      const auto rect = [&](const char* field) {
        const std::vector<double> numbers = sample.geometry(field);
        const Shape whole(numbers.begin(), numbers.end());
        return Rect{whole.at(0), whole.at(1), whole.at(2), whole.at(3)};
      };
      const cv::Rect target = to_cv(rect("dst"));
      Picture expected;
      for (const auto& channel : resized_yuv(frame.components, yuv, rect("src"), target.size(),
                                             static_cast<Filter>(filter))) {
        channel.copyTo(
            expected.emplace_back(to, 10.0 * static_cast<double>(expected.size() + 1))(target));
      }
      check_close(sample.stored(), {}, join_channels(expected), kSlack);
    }
  };
  for (const std::string& format : kYuvFormats) {
    for (size_t colour = 0; colour < 2 * matrices.size(); ++colour) {
      for (size_t filter = 0; filter < kFilters.size(); ++filter) {
        for (const char* fit : {"stretch", "letterbox", "crop"}) {
          for (const auto& size : sizes)
            check_case(format, matrices[colour / 2], colour % 2 != 0, filter, fit, size);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_known_colour_under_two_matrices) {
  Random random(2);
  VideoFrame frame("I420", 2, 2, random);
  for (int plane = 0; plane < 3; ++plane) frame.components[plane] = std::array{81, 90, 240}[plane];
  for (const char* element :
       {"keelmean", "keelnormalize mean=0 out-width=1 out-height=1 out-type=uint8"}) {
    check_equal(
        Harness(element).process(frame.caps + ",colorimetry=bt601", frame.buffer()).stored(),
        {254, 0, 0});
    check_equal(
        Harness(element).process(frame.caps + ",colorimetry=bt709", frame.buffer()).stored(),
        {255, 24, 0});
  }
}

BOOST_AUTO_TEST_CASE(siting_holds_without_colorimetry_and_through_an_odd_crop) {
  Random random(3);
  for (const std::string& format : kYuvFormats) {
    const VideoFrame frame(format, 40, 20, random);
    Yuv yuv = yuv_of(frame);
    yuv.cosited_x = true;
    const Harness harness("keelnormalize mean=0 roi=2,0,100,100 out-width=19");
    Buffer buffer = frame.buffer_with_meta(0);
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(3, 5, 21, 10);
    const Sample sample =
        harness.process(video_caps(format, 21, 10) + ",chroma-site=mpeg2", std::move(buffer));
    check_close(sample.stored(), {},
                join_channels(
                    resized_yuv(frame.components, yuv, {5, 5, 19, 10}, {19, 10}, Filter::bilinear)),
                kSlack);
    check_geometry(sample, "src", {2, 0, 19, 10});
  }
}

BOOST_AUTO_TEST_CASE(a_letterbox_is_where_the_meta_says) {
  const Harness harness("keelnormalize mean=0 fit=letterbox pad-value=114",
                        "other/tensors,dimensions=640:640:1:1,types=uint8");
  const Sample sample =
      harness.process(video_caps("GRAY8", 1920, 1080), zeros(size_t{1920} * 1080));
  Values expected(640, 640, 114);
  expected.rowRange(140, 500) = 0;
  check_equal(sample.stored(), expected.reshape(1, 1));
  check_geometry(sample, "count", {1});
  check_geometry(sample, "src", {0, 0, 1920, 1080});
  check_geometry(sample, "dst", {0, 140, 640, 360});
  check_geometry({Buffer(gst_buffer_copy_deep(sample.buffer.get())), {}}, "dst",
                 {0, 140, 640, 360});
  check_geometry(
      Harness("keelmean")
          .process(tensor_caps(sample.view()), Buffer(gst_buffer_ref(sample.buffer.get()))),
      "dst", {0, 140, 640, 360});
  check_geometry(harness.process(video_caps("GRAY8", 8, 8) + ",pixel-aspect-ratio=2/1", zeros(64)),
                 "dst", {0, 160, 640, 320});
}

BOOST_AUTO_TEST_CASE(a_box_maps_back_within_half_a_pixel) {
  Random random(4);
  for (const char* fit : {"stretch", "letterbox", "crop crop-fraction=0.875"}) {
    for (int step = 0; step < 10; ++step) {
      VideoFrame frame("GRAY8", random.between(300, 700), random.between(300, 500), random);
      const cv::Rect box(frame.info.width / 2 - random.between(20, 60),
                         frame.info.height / 2 - random.between(20, 60), 90, 75);
      frame.components[0] = 0;
      frame.components[0](box) = 255;
      const Harness harness(concat(
          "keelnormalize preset=unit filter=area out-width=224 out-height=192 roi=7,3,900,900 fit=",
          fit));
      const Sample sample = harness.process(frame.caps, frame.buffer());
      const cv::Mat_<double> seen = sample.stored().reshape(1, 192);
      const std::vector<double> from = sample.geometry("src");
      const std::vector<double> to = sample.geometry("dst");
      for (const int axis : {0, 1}) {
        // Each edge, to a fraction of an output pixel, from the coverage on its side of the middle.
        const cv::Mat_<double> line =
            axis == 0 ? cv::Mat_<double>(seen.row(96)) : cv::Mat_<double>(seen.col(112).t());
        const int middle = line.cols / 2;
        const auto back = [&](double edge) {
          return from[axis] + (edge - to[axis]) * from[axis + 2] / to[axis + 2];
        };
        BOOST_CHECK_SMALL(
            back(middle - cv::sum(line.colRange(0, middle))[0]) - (axis == 0 ? box.x : box.y), 0.5);
        BOOST_CHECK_SMALL(back(middle + cv::sum(line.colRange(middle, line.cols))[0]) -
                              (axis == 0 ? box.br().x : box.br().y),
                          0.5);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(regions_fill_static_batches) {
  Random random(5);
  const VideoFrame frame("RGB", 40, 30, random);
  const Harness harness("keelnormalize mean=0 roi-meta=true roi-type=face pad-value=9",
                        "other/tensors,dimensions=8:6:3:2");
  Buffer buffer = with_regions(timed(frame.buffer(), 1), {{1, 1, 5, 5}}, "car");
  buffer = with_regions(std::move(buffer),
                        {{2, 3, 10, 12}, {50, 0, 5, 5}, {30, 20, 99, 99}, {-2, 0, 6, 4}});
  const Sample first = harness.process(frame.caps, std::move(buffer));
  const std::optional<Sample> second = harness.try_pull();
  BOOST_REQUIRE(second);
  BOOST_CHECK(!harness.try_pull());

  const auto batch = [&](const std::vector<Rect>& regions) {
    Picture planes;
    for (const Rect& region : regions) {
      std::ranges::copy(resized(frame.components, region, {8, 6}, Filter::bilinear),
                        std::back_inserter(planes));
    }
    planes.resize(6, cv::Mat_<double>(6, 8, 9.0));
    return join_channels(planes);
  };
  check_close(first.stored(), {}, batch({{2, 3, 10, 12}, {30, 20, 10, 10}}), kSlack);
  check_geometry(first, "src", {2, 3, 10, 12, 30, 20, 10, 10});
  check_geometry(first, "id", {102, 130});
  check_geometry(first, "index", {1, 3});
  check_close(second->stored(), {}, batch({{0, 0, 4, 4}}), kSlack);
  check_geometry(*second, "count", {1});
  BOOST_CHECK_EQUAL(GST_BUFFER_PTS(second->buffer.get()), GST_SECOND);
}

BOOST_AUTO_TEST_CASE(flexible_batches_have_the_count_and_no_regions_make_a_gap) {
  Random random(6);
  const VideoFrame frame("NV12", 40, 30, random);
  const Harness harness("keelnormalize preset=unit roi-meta=true out-width=4 out-height=4",
                        "other/tensors,format=flexible");
  harness.set_caps(frame.caps);
  for (const size_t count : {3, 1, 16, 2}) {
    const Sample sample =
        harness.process(with_regions(frame.buffer(), std::vector<Rect>(count, {1, 1, 9, 9})));
    BOOST_CHECK_EQUAL(sample.bytes().size(), 128 + count * 192);
    BOOST_CHECK_EQUAL(sample.bytes()[24], count);
    BOOST_CHECK(!harness.try_pull());
  }
  BOOST_CHECK_EQUAL(harness.push(timed(frame.buffer(), 3)), GST_FLOW_OK);
  BOOST_CHECK(!harness.try_pull());
  GstClockTime gap = 0;
  while (GstEvent* event = gst_harness_try_pull_event(harness.harness)) {
    if (GST_EVENT_TYPE(event) == GST_EVENT_GAP) gst_event_parse_gap(event, &gap, nullptr);
    gst_event_unref(event);
  }
  BOOST_CHECK_EQUAL(gap, 3 * GST_SECOND);
}

BOOST_AUTO_TEST_CASE(roi_changes_while_playing) {
  const Harness harness("keelnormalize mean=0 out-width=1 out-height=1");
  harness.set_caps(video_caps("GRAY8", 4, 1));
  for (const int x : {0, 3, 1}) {
    harness.set("roi", concat(x, ",0,1,1"));
    const Sample sample = harness.process(buffer_of({10, 20, 30, 40}));
    check_equal(sample.stored(), {10.0 + 10 * x});
    check_geometry(sample, "src", {static_cast<double>(x), 0, 1, 1});
  }
}

BOOST_AUTO_TEST_CASE(video_output_in_every_format) {
  Random random(7);
  const VideoFrame frame("ABGR", 37, 5, random);
  for (const char* format : {"RGB", "BGR", "RGBx", "BGRx", "xRGB", "xBGR", "RGBA", "BGRA", "ARGB",
                             "ABGR", "RGBP", "BGRP", "GBR"}) {
    for (const char* order : {"rgb", "bgr"}) {
      BOOST_TEST_CONTEXT(format << " " << order) {
        const Harness harness(concat("keelnormalize mean=0 channel-order=", order),
                              concat("video/x-raw,format=", format));
        const Picture kept = harness.process(frame.caps, frame.buffer_with_meta(3)).picture();
        check_equal(
            join_channels(kept),
            join_channels({frame.components.begin(), frame.components.begin() + std::ssize(kept)}));
        harness.set("out-width", "20");
        const Picture smaller = harness.process(frame.buffer()).picture();
        check_close(
            join_channels({smaller[0], smaller[1], smaller[2]}), {Type::uint8},
            join_channels(resized(frame.colours(), {0, 0, 37, 5}, {20, 5}, Filter::bilinear)),
            kSlack);
        if (smaller.size() == 4) BOOST_CHECK_EQUAL(cv::countNonZero(smaller[3] != 255), 0);
      }
    }
  }
  for (const char* format : {"GRAY16_LE", "GRAY16_BE"}) {
    const Harness harness("keelnormalize mean=0 scale=2 in-bits=12",
                          concat("video/x-raw,format=", format));
    check_equal(
        join_channels(harness.process(video_caps("GRAY16_LE", 2, 1), gray16(values_of({300, 3000})))
                          .picture()),
        {600, 4095});
  }
}

BOOST_AUTO_TEST_CASE(big_endian_gray_resizes_and_meters_as_little_endian_does) {
  for (const char* element : {"keelnormalize out-width=9 out-height=40 filter=bicubic",
                              "keelmean zones=3x2 roi=1,1,30,18"}) {
    std::vector<std::vector<uint8_t>> results;
    for (const char* format : {"GRAY16_LE", "GRAY16_BE"}) {
      Random random(8);
      const VideoFrame frame(format, 33, 21, random);
      results.push_back(Harness(element).process(frame.caps, frame.buffer()).bytes());
    }
    BOOST_CHECK(results[0] == results[1]);
  }
}

BOOST_AUTO_TEST_CASE(contrast_spreads_a_narrow_scene_and_leaves_a_flat_one_flat) {
  Random random(9);
  const std::string caps = video_caps("GRAY16_LE", 64, 64);
  Values scene(1, 4096);
  random.fill(scene, cv::RNG::UNIFORM, 29315, 31015);
  const auto range_of = [&](const Values& values) {
    const Sample sample = Harness("keelnormalize preset=contrast").process(caps, gray16(values));
    BOOST_CHECK_EQUAL(sample.field("format"), "GRAY8");
    std::pair<double, double> range;
    cv::minMaxLoc(sample.picture()[0], &range.first, &range.second);
    return range;
  };
  const auto [darkest, brightest] = range_of(scene);
  BOOST_CHECK_GT(brightest - darkest, 170);
  BOOST_CHECK(range_of(Values(1, 4096, 30000)) == std::pair(128.0, 128.0));
  random.fill(scene, cv::RNG::UNIFORM, 30000, 30001);
  BOOST_CHECK_LT(range_of(scene).second - range_of(scene).first, 15);

  const View tensor{Type::float32, {3, 4, 5}, "chw"};
  const Sample shown =
      Harness("keelnormalize preset=contrast")
          .process(tensor_caps(tensor), buffer_of(random.stored(tensor), tensor.type));
  BOOST_CHECK_EQUAL(shown.field("format"), "RGB");
  BOOST_CHECK_SMALL(cv::mean(join_channels(shown.picture()))[0] - 128, 1.25);
}

BOOST_AUTO_TEST_CASE(smoothing_follows_time_and_is_reset_by_a_flush) {
  const Harness harness("keelnormalize mean=auto std=1 smoothing=2");
  const std::string caps = video_caps("GRAY16_LE", 2, 1);
  const auto step = [&](double level, double seconds) {
    return harness.process(caps, timed(gray16(Values(1, 2, level)), seconds)).stored()(0);
  };
  BOOST_CHECK_EQUAL(step(100, 0), 0);
  BOOST_CHECK_SMALL(step(200, 2) - 100 * std::exp(-1), 2e-4);
  BOOST_CHECK_SMALL(step(200, 3) - 100 * std::exp(-1.5), 2e-4);
  gst_harness_push_event(harness.harness, gst_event_new_flush_start());
  gst_harness_push_event(harness.harness, gst_event_new_flush_stop(TRUE));
  BOOST_CHECK_EQUAL(step(500, 3.1), 0);
}

BOOST_AUTO_TEST_CASE(passthrough_sends_the_same_buffer_and_posts_the_zones) {
  Random random(10);
  for (const std::string& format : kYuvFormats) {
    VideoFrame frame(format, 16, 4, random);
    const double level = format == "P010_10LE" ? 4 : 1;
    frame.components[0] = 16 * level;
    frame.components[0].colRange(8, 16) = 235 * level;
    frame.components[1] = frame.components[2] = 128 * level;
    const Harness harness("keelmean zones=2x1 passthrough=true");
    const Buffer buffer = frame.buffer();
    const Sample sample = harness.process(frame.caps, Buffer(gst_buffer_ref(buffer.get())));
    BOOST_CHECK_EQUAL(sample.buffer.get(), buffer.get());
    BOOST_CHECK_EQUAL(sample.field("format"), format);
    const auto statistics = harness.statistics();
    const double white = 256 * level - 1;
    check_equal(values_of(numbers_of(statistics.get(), "shape")), {1, 1, 2, 3});
    check_close(values_of(numbers_of(statistics.get(), "mean")), {},
                values_of({0, 0, 0, white, white, white}));
    harness.set("passthrough", "false");
    check_equal(harness.process(frame.buffer()).stored(), {0, 0, 0, white, white, white});
    harness.set("passthrough", "true");
    BOOST_CHECK_EQUAL(harness.process(frame.buffer()).field("format"), format);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
