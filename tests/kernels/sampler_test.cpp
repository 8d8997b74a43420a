#include <opencv2/imgproc.hpp>

#include "support/backend.hpp"
#include "support/picture.hpp"

namespace keel::test {
namespace {

using Options = Normalize::Options;

constexpr std::array kFilters = {Filter::bilinear, Filter::antialias, Filter::bicubic, Filter::area,
                                 Filter::nearest};
constexpr std::array kSides = {1, 2, 3, 5, 16, 17, 31, 40, 64, 75, 131, 300};

/// Far inside the promised level, to notice a sample that is off by a fraction of a pixel.
constexpr double kByteSlack = 0.05;

Options unchanged(const Geometry& geometry) {
  return {.mean = 0.0F, .std = 1.0F, .geometry = geometry};
}

View planar(int64_t channels, cv::Size size) {
  return {.shape = {1, channels, size.height, size.width}, .layout = "nchw"};
}

Rect random_region(Random& random, int width, int height) {
  if (random.one_in(2)) return {0, 0, width, height};
  const int x = random.between(-2, width - 1);
  const int y = random.between(-2, height - 1);
  return {x, y, random.between(3, width + 3), random.between(3, height + 3)};
}

Picture picture_of(const Tensor& tensor) {
  return split_channels(permute(tensor.real(), tensor.view, "nhwc"),
                        static_cast<int>(size_on(tensor.view, 'h')),
                        static_cast<int>(size_on(tensor.view, 'w')));
}

/// Random YUV, each plane against its own guard page.
struct YuvFrame {
  YuvFrame(Random& random, int width, int height) {
    const auto [kr, kb] = random.pick(
        std::vector<std::pair<double, double>>{{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}});
    const int across = random.between(1, 2);
    const Yuv yuv{kr,
                  kb,
                  random.one_in(2),
                  across,
                  random.between(1, across),
                  random.one_in(2),
                  random.one_in(2),
                  random.one_in(4) ? 10 : 8};
    source.yuv = yuv;
    const int rows = (height + yuv.subsample_y - 1) / yuv.subsample_y;
    const int columns = (width + across - 1) / across;
    const bool packed = random.one_in(3);
    add(random, height, width, 1, packed ? 2 : 1);
    if (packed || random.one_in(2)) {
      add(random, rows, columns, 2, packed ? 2 : 1);
    } else {
      add(random, rows, columns, 1, 1);
      add(random, rows, columns, 1, 1);
    }
  }

  void add(Random& random, int rows, int columns, int channels, int spacing) {
    const int depth = source.yuv->depth;
    const Type type = depth > 8 ? Type::uint16 : Type::uint8;
    const int64_t step = spacing * size_of(type);
    const View view{type,
                    {1, rows, columns, channels},
                    "nhwc",
                    {},
                    {0, (columns * channels + random.between(0, 5)) * step, channels * step,
                     random.one_in(2) ? step : -step}};
    cv::Mat_<int> levels(1, rows * columns * channels);
    random.fill(levels, cv::RNG::UNIFORM, 0, 1 << depth);
    const Tensor& tensor =
        tensors.emplace_back(view, Values(Values(levels) * (depth > 8 ? 64 : 1)));
    memory[source.planes.size()] = tensor.data();
    source.planes.push_back(tensor.view);
    for (const auto& channel : split_channels(Values(levels), rows, columns))
      planes.push_back(channel);
  }

  template <class Kind>
  Tensor run(const Kind::Options& options, const View& view) const {
    Tensor output(view);
    auto operation = make<Kind>();
    operation.reshape(options, source, output.view);
    operation.run(memory, output.data());
    return output;
  }

  Source source;
  std::vector<Tensor> tensors;
  Planes memory{};
  Picture planes;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(sampler)

BOOST_AUTO_TEST_CASE(the_reference_agrees_with_opencv_resize) {
  Random random(1);
  const cv::Mat_<double> picture = random.noise(int64_t{50} * 70, 0, 1).reshape(1, 50);
  for (const auto& [filter, flag, size] :
       {std::tuple{Filter::bilinear, cv::INTER_LINEAR, cv::Size(31, 22)},
        {Filter::bilinear, cv::INTER_LINEAR, {111, 75}},
        {Filter::area, cv::INTER_AREA, {31, 22}},
        {Filter::nearest, cv::INTER_NEAREST_EXACT, {14, 10}}}) {
    cv::Mat theirs;
    cv::resize(picture, theirs, size, 0, 0, flag);
    BOOST_CHECK_LT(
        cv::norm(theirs, resized({picture}, {0, 0, 70, 50}, size, filter)[0], cv::NORM_INF), 1e-4);
  }
}

BOOST_AUTO_TEST_CASE(tensors_of_any_type_layout_and_size) {
  for (int seed = 0; seed < 700; ++seed) {
    Random random(seed);
    const int width = random.pick(kSides);
    const int height = random.pick(kSides) % 132;
    const cv::Size size(random.pick(kSides), random.pick(kSides) % 132);
    const int channels = random.pick(std::array{1, 2, 3, 3, 3, 4, 7});
    const Type type = random.one_in(2) ? Type::uint8 : random.pick(kAllTypes);
    const char* layout = random.one_in(4) ? "nchw" : "nhwc";
    const View view =
        random.scattered({type, permute(planar(channels, {width, height}), layout), layout});
    const Rect roi = random_region(random, width, height);
    const Filter filter = random.one_in(3) ? Filter::bilinear : random.pick(kFilters);
    BOOST_TEST_CONTEXT("seed " << seed << ": " << describe(view) << ", filter "
                               << static_cast<int>(filter)) {
      const Tensor input(view, random.stored(view));
      const Tensor output = run<Normalize>(unchanged({.filter = filter, .roi = roi}), input,
                                           random.scattered(planar(channels, size)));
      const Picture expected =
          resized(picture_of(input), intersect(roi, {0, 0, width, height}), size, filter);
      check_close(output, join_channels(expected),
                  type == Type::uint8 ? kByteSlack : 2e-6 * cv::norm(input.real(), cv::NORM_INF));
    }
  }
}

BOOST_AUTO_TEST_CASE(yuv_of_any_arrangement_matrix_range_and_siting) {
  for (int seed = 0; seed < 700; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Random random(seed);
      const int width = random.pick(kSides);
      const int height = random.pick(kSides) % 132;
      const YuvFrame frame(random, width, height);
      const cv::Size size = random.one_in(4)
                                ? cv::Size(width, height)
                                : cv::Size(random.pick(kSides), random.pick(kSides) % 132);
      const Rect roi = random_region(random, width, height);
      const Filter filter = random.one_in(3) ? Filter::bilinear : random.pick(kFilters);
      Picture expected = resized_yuv(frame.planes, *frame.source.yuv,
                                     intersect(roi, {0, 0, width, height}), size, filter);
      Options options = unchanged({.filter = filter, .roi = roi});
      options.out_order =
          random.pick(std::array{ChannelOrder::rgb, ChannelOrder::bgr, ChannelOrder::gray});
      if (options.out_order == ChannelOrder::bgr) std::swap(expected[0], expected[2]);
      if (options.out_order == ChannelOrder::gray) {
        const cv::Mat_<double> gray(0.299 * expected[0] + 0.587 * expected[1] +
                                    0.114 * expected[2]);
        expected.assign(random.one_in(2) ? 1 : 3, gray);
      }
      check_close(frame.run<Normalize>(options, planar(std::ssize(expected), size)),
                  join_channels(expected), kByteSlack);
    }
  }
}

BOOST_AUTO_TEST_CASE(quantized_letterboxes_in_either_layout_and_order) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const int width = random.between(100, 400);
    const int height = random.between(4, 40);
    const cv::Size size(random.between(30, 200), random.between(8, 40));
    const char* layout = random.one_in(3) ? "nchw" : "nhwc";
    const Type type = random.pick(std::array{Type::uint8, Type::int8, Type::int8, Type::float16});
    View view{type, permute(planar(3, size), layout), layout, random.quantization(type)};
    if (random.one_in(3)) view = random.scattered(view);
    const bool reversed = random.one_in(2);
    const std::array means{100.0, 120.0, 140.0};
    // The ends of the picture's range saturate.
    const double std = (is_integer(type) ? 0.8 / view.quantization.scale : 60);
    Options options{
        .mean = {{100, 120, 140}}, .std = static_cast<float>(std), .geometry = {Fit::letterbox}};
    options.geometry.pad_value = {114, 0, 255};
    options.out_order = reversed ? ChannelOrder::bgr : ChannelOrder::rgb;

    const YuvFrame frame(random, width, height);
    const View pixels{Type::uint8, {1, height, width, 3}, "nhwc"};
    const Tensor rgb(pixels, random.stored(pixels));
    const bool is_yuv = seed % 3 != 0;
    const Tensor output(view);
    auto operation = make<Normalize>();
    operation.reshape(options, is_yuv ? frame.source : Source(rgb.view), output.view);
    operation.run(is_yuv ? frame.memory : Planes{rgb.data()}, output.data());

    const auto [from, to] = operation.placements().at(0);
    const Picture samples =
        is_yuv
            ? resized_yuv(frame.planes, *frame.source.yuv, from, to_cv(to).size(), Filter::bilinear)
            : resized(picture_of(rgb), from, to_cv(to).size(), Filter::bilinear);
    Picture expected;
    for (int channel = 0; channel < 3; ++channel) {
      const int colour = reversed ? 2 - channel : channel;
      cv::Mat_<double> canvas(size, options.geometry.pad_value.values[colour]);
      samples[colour].copyTo(canvas(to_cv(to)));
      expected.emplace_back((canvas - means[channel]) / std);
    }
    BOOST_TEST_CONTEXT("seed " << seed << ": " << describe(view)) {
      check_close(output, permute(join_channels(expected), planar(3, size), layout),
                  kByteSlack / std);
    }
  }
}

BOOST_AUTO_TEST_CASE(long_filters_keep_their_precision) {
  const Tensor input(planar(1, {30'000, 2}), Values(1, 60'000, 0.7));
  for (const Filter filter : kFilters) {
    check_close(run<Normalize>(unchanged({.filter = filter}), input, planar(1, {1, 1})),
                values_of({0.7}));
  }
}

BOOST_AUTO_TEST_CASE(other_axes_are_a_batch) {
  Random random(2);
  const View view{.shape = {2, 3, 4, 9, 11}, .layout = "ncdhw"};
  const Tensor input(view, random.stored(view));
  Picture slices;
  const Values values = input.real();
  for (int slice = 0; slice < 24; ++slice)
    slices.emplace_back(values.colRange(99 * slice, 99 * slice + 99).reshape(1, 9));
  const View output{.shape = {2, 3, 4, 5, 20}, .layout = "ncdhw"};
  const Values samples = join_channels(resized(slices, {0, 0, 11, 9}, {20, 5}, Filter::bilinear));
  for (const char* axes : {"dhw", "nhw", "nw", "c", "h"}) {
    check_close(run<Normalize>({.axes = axes, .min_std = 1}, input, output),
                normalized(samples, output, {.min_std = 1}, parse_axes(axes, output)), 1e-5);
  }
}

BOOST_AUTO_TEST_CASE(fits_centre_the_picture_and_honour_the_pixel_aspect) {
  const auto placed = [](const Geometry& geometry, cv::Size from, cv::Size to) {
    auto operation = make<Normalize>();
    operation.reshape(unchanged(geometry), planar(3, from), planar(3, to));
    return operation.placements().at(0);
  };
  BOOST_CHECK(placed({Fit::letterbox}, {1920, 1080}, {640, 640}) ==
              Placement({0, 0, 1920, 1080}, {0, 140, 640, 360}));
  BOOST_CHECK(placed({Fit::letterbox}, {100, 200}, {64, 64}) ==
              Placement({0, 0, 100, 200}, {16, 0, 32, 64}));
  BOOST_CHECK(placed({Fit::letterbox}, {3000, 1}, {8, 8}) ==
              Placement({0, 0, 3000, 1}, {0, 3, 8, 1}));
  BOOST_CHECK(placed({.fit = Fit::letterbox, .pixel_aspect = 2}, {100, 100}, {64, 64}) ==
              Placement({0, 0, 100, 100}, {0, 16, 64, 32}));
  BOOST_CHECK(placed({.fit = Fit::crop, .crop_fraction = 0.875}, {512, 256}, {224, 224}) ==
              Placement({144, 16, 224, 224}, {0, 0, 224, 224}));
  BOOST_CHECK(placed({.fit = Fit::crop, .pixel_aspect = 2}, {100, 100}, {64, 64}) ==
              Placement({25, 0, 50, 100}, {0, 0, 64, 64}));
}

BOOST_AUTO_TEST_CASE(regions_are_padded_and_padding_is_left_out_of_the_statistics) {
  for (int seed = 0; seed < 60; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Random random(seed);
      const View view{Type::uint8, {1, 90, 120, 3}, "nhwc"};
      const Tensor input(view, random.stored(view));
      const Picture source = picture_of(input);
      const cv::Size size =
          seed < 5 ? cv::Size(500, 400) : cv::Size(random.between(20, 70), random.between(20, 70));
      Options options{
          .min_std = 20,
          .geometry = {random.pick(std::array{Fit::letterbox, Fit::crop}), kFilters[seed % 5]}};
      options.geometry.pad_value = {114, 0, 255};
      for (int count = random.between(1, 3); count > 0; --count)
        options.geometry.regions.push_back(random_region(random, 120, 90));
      View batch = planar(3, size);
      batch.shape[0] = 3;
      const char* layout = random.one_in(2) ? "nchw" : "nhwc";
      const Tensor output({.shape = permute(batch, layout), .layout = layout});
      auto operation = make<Normalize>();
      operation.reshape(options, input.view, output.view);
      operation.run(input.data(), output.data());

      Picture expected;
      for (const auto& [from, to] : operation.placements()) {
        const Picture samples = resized(source, from, to_cv(to).size(), options.geometry.filter);
        for (int channel = 0; channel < 3; ++channel) {
          cv::Scalar mean, std;
          cv::meanStdDev(samples[channel], mean, std);
          cv::Mat_<double> canvas(size, options.geometry.pad_value.values[channel]);
          samples[channel].copyTo(canvas(to_cv(to)));
          expected.emplace_back((canvas - mean[0]) / std::max(std[0], options.min_std));
        }
      }
      expected.resize(9, cv::Mat_<double>(size, 0.0));
      check_close(output, permute(join_channels(expected), batch, layout),
                  kByteSlack / options.min_std);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_large_mean_does_not_swamp_the_spread_of_a_padded_picture) {
  const View view{Type::float32, {1, 1, 30, 100}, "nchw"};
  const Tensor input(view, Random(1).noise(3000, 1e7, 1));
  const Options options{.geometry = {.fit = Fit::letterbox}};
  const Values padded = run<Normalize>(options, input, planar(1, {100, 100})).stored();
  check_close(Values(padded.colRange(3500, 6500)), view,
              normalized(input.real(), view, {}, {2, 3}));
}

BOOST_AUTO_TEST_CASE(metering_averages_each_plane_first) {
  for (int seed = 0; seed < 150; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Random random(seed);
      const int width = random.between(9, 150);
      const int height = random.between(9, 70);
      const YuvFrame frame(random, width, height);
      const Yuv& yuv = *frame.source.yuv;
      const Rect roi{random.between(0, 3), random.between(0, 3), width - 4, height - 4};
      const cv::Size zones(random.between(1, 4), random.between(1, 3));
      const cv::Rect area = to_cv(roi);
      Picture means;
      for (int plane = 0; plane < 3; ++plane) {
        cv::Mat full;
        cv::resize(frame.planes[plane], full, {}, plane > 0 ? yuv.subsample_x : 1,
                   plane > 0 ? yuv.subsample_y : 1, cv::INTER_NEAREST);
        means.emplace_back(zones).forEach([&](double& mean, const int* at) {
          mean = cv::mean(full(area)(cv::Range(at[0] * area.height / zones.height,
                                               (at[0] + 1) * area.height / zones.height),
                                     cv::Range(at[1] * area.width / zones.width,
                                               (at[1] + 1) * area.width / zones.width)))[0];
        });
      }
      Mean::Options options{.roi = roi};
      if (zones.area() > 1) options.zones = {zones.width, zones.height};
      check_close(frame.run<Mean>(options, planar(3, zones)), join_channels(to_rgb(means, yuv)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_mean_that_keeps_rows_converts_each_pixel_first) {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const YuvFrame frame(random, 150, 21);
    const Picture rgb =
        resized_yuv(frame.planes, *frame.source.yuv, {0, 0, 150, 21}, {150, 21}, Filter::bilinear);
    check_close(frame.run<Mean>({.axes = "w"}, planar(3, {1, 21})),
                Values(group_sums(join_channels(rgb), {3, 21, 150}, {2}) / 150), kByteSlack);
  }
}

BOOST_AUTO_TEST_CASE(a_flat_picture_stays_exactly_flat) {
  for (const Type type : {Type::uint8, Type::uint16, Type::float32}) {
    const Tensor input({type, {1, 47, 211, 3}, "nhwc"}, Values(1, 47 * 211 * 3, 201.3));
    for (const Filter filter : kFilters) {
      for (const cv::Size size : {cv::Size(67, 13), cv::Size(300, 101)}) {
        check_equal(
            run<Normalize>({.geometry = {.filter = filter}}, input, planar(3, size)).stored(),
            Values(1, 3 * size.area(), 0.0));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(wide_rows_at_every_ratio) {
  Random random(3);
  for (int width = 1500; width >= 5; width = width * 3 / 4) {
    const YuvFrame frame(random, 1501, 6);
    check_close(frame.run<Normalize>(unchanged({}), planar(3, {width, 4})),
                join_channels(resized_yuv(frame.planes, *frame.source.yuv, {0, 0, 1501, 6},
                                          {width, 4}, Filter::bilinear)),
                kByteSlack);
    const View view{Type::uint8, {1, 6, 1501, 3}, "nhwc"};
    const Tensor input(view, random.stored(view));
    check_close(
        run<Normalize>(unchanged({}), input, planar(3, {width, 4})),
        join_channels(resized(picture_of(input), {0, 0, 1501, 6}, {width, 4}, Filter::bilinear)),
        kByteSlack);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
