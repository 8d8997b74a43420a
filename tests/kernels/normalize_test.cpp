#include <numeric>

#include "support/backend.hpp"

namespace keel::test {
namespace {

using Options = Normalize::Options;

Values normalize_list(const Options& options, const std::vector<double>& list,
                      Type in = Type::float32, View out = {}) {
  out.shape = {std::ssize(list)};
  return run<Normalize>(options, Tensor({in, out.shape}, values_of(list)), out).stored();
}

void check_normalize(Options options, const Tensor& input, const View& output,
                     const std::vector<size_t>& axes) {
  options.axes = format_axes(axes);
  BOOST_TEST_CONTEXT(describe(input.view)
                     << " to " << describe(output) << ", axes " << *options.axes << ", mean "
                     << options.mean.has_value() << ", std " << options.std.has_value()) {
    check_close(run<Normalize>(options, input, output),
                normalized(input.real(), input.view, options, axes));
  }
}

/// The same values as two channels, in both layouts.
void check_both_layouts(Type type, const Values& stored, Quantization quantization = {}) {
  const int64_t half = stored.cols / 2;
  check_normalize({}, Tensor({type, {2, half}, "cw", quantization}, stored), {.shape = {2, half}},
                  {1});
  check_normalize({}, Tensor({type, {half, 2}, "wc", quantization}, stored), {.shape = {half, 2}},
                  {0});
}

Values checkerboard(int count, double centre, double swing) {
  Values values(1, count);
  for (int index = 0; index < count; ++index)
    values(index) = centre + (index / 2 % 2 != 0 ? swing : -swing);
  return values;
}

Shape some_axes_of(Shape shape, Random& random) {
  for (int64_t& size : shape) size = random.one_in(2) ? size : 1;
  return shape;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(normalize)

BOOST_AUTO_TEST_CASE(each_statistic_is_supplied_or_computed) {
  check_equal(normalize_list({}, {0, 2}), {-1, 1});
  check_equal(normalize_list({.std = 2.0F}, {0, 4}), {-1, 1});
  check_equal(normalize_list({.mean = 1.0F, .std = 1.0F}, {0, 4}), {-1, 3});
  check_equal(normalize_list({.mean = 1.0F}, {3, 3}), {1, 1});
}

BOOST_AUTO_TEST_CASE(every_axis_subset_of_every_rank_in_every_mode) {
  const std::vector<Shape> shapes{{37},          {19, 35},        {5, 18, 3},
                                  {2, 3, 9, 17}, {2, 3, 2, 5, 4}, {2, 1, 3, 2, 3, 5}};
  Random random(1);
  for (const Shape& shape : shapes) {
    const View dense{.shape = shape};
    const Tensor input(dense, random.stored(dense));
    const View reversed{.shape = Shape(shape.rbegin(), shape.rend())};
    const Shape steps = strides_of(reversed);
    const View transposed{.shape = shape, .strides = Shape(steps.rbegin(), steps.rend())};
    for (unsigned mask = 1; mask < 1U << shape.size(); ++mask) {
      for (int mode = 0; mode < 8; ++mode) {
        Options options;
        if ((mode & 1) != 0) options.mean = random.parameter(some_axes_of(shape, random), -1, 1);
        if ((mode & 2) != 0) options.std = random.parameter(some_axes_of(shape, random), 0.5, 2);
        check_normalize(options, input, (mode & 4) != 0 ? transposed : dense, axes_of_mask(mask));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(random_shapes_strides_types_and_axes) {
  for (int seed = 0; seed < 1200; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Random random(seed);
      const int rank = random.between(1, kMaxRank);
      const Shape shape = random.shape(rank, seed % 100 == 0 ? 1'000'000 : 20'000);
      const Type in = random.pick(kAllTypes);
      const Type out = random.one_in(2) ? Type::float32 : random.pick(kAllTypes);
      const View view = random.scattered({in, shape, "", random.quantization(in)});
      Options options{.scale = random.uniform(-2.0, 2.0), .shift = random.uniform(-1.0, 1.0)};
      if (random.one_in(3)) options.mean = random.parameter(some_axes_of(shape, random), -1, 1);
      if (random.one_in(3)) options.std = random.parameter(some_axes_of(shape, random), 0.5, 2);
      if (random.one_in(4)) options.epsilon = 0.01;
      if (random.one_in(4)) options.ddof = 0.5;
      if (random.one_in(4)) options.min_std = 2;
      check_normalize(options, Tensor(view, random.stored(view)),
                      random.scattered({out, shape, "", random.quantization(out)}),
                      axes_of_mask(random.between(1, (1 << rank) - 1)));
    }
  }
}

BOOST_AUTO_TEST_CASE(long_runs_of_bytes_to_bytes_in_any_layout) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Shape shape{2, random.between(500, 800), 1 + seed % 5};
    const auto any = [&] {
      const Type type = random.one_in(2) ? Type::uint8 : Type::int8;
      const View dense{type, shape, "", random.quantization(type)};
      return random.one_in(3) ? random.scattered(dense) : dense;
    };
    const View view = any();
    BOOST_TEST_CONTEXT("seed " << seed) {
      check_normalize({}, Tensor(view, random.stored(view)), any(),
                      axes_of_mask(random.between(2, 3)));
    }
  }
}

BOOST_AUTO_TEST_CASE(pixels_of_every_width_order_and_layout) {
  Random random(2);
  for (int width = 1; width <= 140; ++width) {
    for (const int step : {3, 4}) {
      const int order = width % 2 != 0 ? 1 : -1;
      const View view{
          Type::uint8, {1, 3, width, 3}, "nhwc", {}, {0, width * step + width % 3, step, order}};
      const Tensor input(view, random.stored(view));
      const Values expected = normalized(input.real(), view, {}, {1, 2});
      for (const char* layout : {"nchw", "nhwc"}) {
        for (const Type type : {Type::float32, Type::float16, random.pick(kAllTypes)}) {
          const View output{type, permute(view, layout), layout, random.quantization(type)};
          check_close(run<Normalize>({}, input, output), permute(expected, view, layout));
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(planes_too_large_for_the_cache_at_any_alignment) {
  // Width, height, bytes to a pixel, pixels of padding, and values that the output is moved by.
  for (const auto [width, height, step, padding, skew] : {std::array{1600, 900, 3, 1, 0},
                                                          {1500, 1000, 4, 0, 5},
                                                          {1601, 901, 4, 2, 0},
                                                          {1501, 1001, 3, 0, 2},
                                                          {2100, 2048, 3, 0, 15}}) {
    cv::Mat padded(height, width + padding, CV_8UC(step));
    Random(width).fill(padded, cv::RNG::UNIFORM, 0, 256);
    const int plane = width * height;
    cv::Mat_<float> memory(1, 3 * plane + 32, NAN);
    const Shape strides{static_cast<int64_t>(padded.step), step, 1};
    const std::vector<float> means{100, 120, 140};
    auto operation = make<Normalize>();
    operation.reshape({.mean = Parameter({3}, means), .std = 58.0F},
                      View{Type::uint8, {height, width, 3}, "hwc", {}, strides},
                      {.shape = {3, height, width}, .layout = "chw"});
    operation.run(padded.data, &memory(16 + skew));

    for (int channel = 0; channel < 3; ++channel) {
      cv::Mat bytes;
      cv::extractChannel(padded.colRange(0, width), bytes, channel);
      const Values exact((Values(bytes.reshape(1, 1)) - means[channel]) / 58);
      const int first = 16 + skew + channel * plane;
      const Values found(memory.colRange(first, first + plane));
      BOOST_CHECK_EQUAL(cv::countNonZero(cv::abs(found - exact) <= 4e-6), plane);
    }
    const auto is_written = [](float value) { return !std::isnan(value); };
    BOOST_CHECK_EQUAL(std::count_if(memory[0], memory[0] + memory.cols, is_written), 3 * plane);
  }
}

BOOST_AUTO_TEST_CASE(nothing_is_left_from_an_earlier_setting) {
  const Tensor input({.shape = {2}}, values_of({0, 2}));
  const Tensor output(input.view);
  auto operation = make<Normalize>();
  operation.reshape({.mean = 50.0F, .std = 7.0F}, input.view, output.view);
  operation.run(input.data(), output.data());
  operation.reshape({}, input.view, output.view);
  operation.run(input.data(), output.data());
  check_equal(output.stored(), {-1, 1});
}

BOOST_AUTO_TEST_CASE(each_sample_uses_its_own_mean) {
  const Tensor input({.shape = {2, 1, 2}, .layout = "ncw"}, values_of({1, 2, 101, 102}));
  const Options options{.mean = Parameter({2, 1, 1}, {0, 100}), .std = 1.0F};
  check_equal(run<Normalize>(options, input, input.view).stored(), {1, 2, 1, 2});
}

BOOST_AUTO_TEST_CASE(a_two_dimensional_parameter_covers_h_and_w) {
  const Tensor input({.shape = {1, 2, 2, 2}, .layout = "nhwc"},
                     values_of({1, 1, 2, 2, 3, 3, 4, 5}));
  const Options options{.mean = Parameter({2, 2}, {1, 2, 3, 4}), .std = 1.0F};
  check_equal(run<Normalize>(options, input, input.view).stored(), {0, 0, 0, 0, 0, 0, 0, 1});
}

BOOST_AUTO_TEST_CASE(a_large_mean_does_not_swamp_the_spread) {
  Random random(3);
  for (const int count : {8, 200, 20'000}) {
    check_both_layouts(Type::float32, checkerboard(count, 10000, 1));
    check_both_layouts(Type::float32, random.noise(count, 100, 0.01));
    check_both_layouts(Type::float32, random.noise(count, -3e20, 1e14));
    check_both_layouts(Type::uint16, random.noise(count, 40001.5, 1));
    check_both_layouts(Type::uint16, random.noise(count, 40001.5, 1), {0.01, 0});
    check_both_layouts(Type::uint8, random.noise(count, 250, 0.4));
    Values outlier = random.noise(count, 1, 0.01);
    outlier(0) = 1e6;
    check_both_layouts(Type::float32, outlier);
  }
}

BOOST_AUTO_TEST_CASE(spreads_at_the_ends_of_the_range) {
  for (const int count : {8, 2000}) {
    check_both_layouts(Type::float16, checkerboard(count, 0, 512));
    for (const double swing : {1e30, 1e19, 1e-19, 1e-22, 1e-30}) {
      check_both_layouts(Type::float32, checkerboard(count, 0, swing));
      check_both_layouts(Type::bfloat16, checkerboard(count, 0, swing));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_constant_group_gives_exactly_shift) {
  for (const double value : {100.0, 0.1, 0.0, 1e-25, 3e25}) {
    for (const int64_t count : {1, 7, 1000, 70'001}) {
      const int64_t groups = count < 1000 ? 100 : 3;
      for (const auto& [shape, axes] :
           {std::pair{Shape{groups, count}, "1"}, {Shape{count, groups}, "0"}}) {
        const Values constant(1, static_cast<int>(groups * count), value);
        const Options options{.axes = axes, .shift = 0.25, .epsilon = count == 7 ? 1e-5 : 0};
        check_equal(
            run<Normalize>(options, Tensor({.shape = shape}, constant), {.shape = shape}).stored(),
            Values(constant.size(), 0.25));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(many_small_groups_keep_the_bounds) {
  Random random(6);
  for (const int count : {1, 2, 3, 7, 16, 17}) {
    const int groups = 9000;
    Values values(count, groups);
    for (int group = 0; group < groups; ++group) {
      const double spread = std::array{1.0, 0.0, 1e-3, 1e30, 1e19, 1e-19, 1e-30}[group / 100 % 7];
      const double mean = std::array{0.0, 0.1, 1e4}[group % 3] * std::max(spread, 1e-25);
      for (int index = 0; index < count; ++index) {
        const bool is_outlier = index == 0 && group % 2 == 0;
        values(index, group) = mean + spread * random.uniform(-1.0, 1.0) * (is_outlier ? 30 : 1);
      }
    }
    for (const Options& options : {Options{}, {.epsilon = 1e-5}, {.ddof = 0.5, .min_std = 0.3}}) {
      const View planes{.shape = {count, groups}};
      const View pixels{.shape = planes.shape, .strides = {4, 4 * count}};
      for (const View& view : {planes, pixels}) {
        check_normalize(options, Tensor(view, values.reshape(1, 1)), view, {0});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(forty_million_values_in_one_group) {
  cv::Mat_<float> input(40'000, 1000);
  Random(4).fill(input, cv::RNG::UNIFORM, 0, 1);
  cv::Mat_<float> output(input.size(), NAN);
  const View view{.shape = {input.rows, input.cols}};
  auto operation = make<Normalize>();
  operation.reshape({}, view, view);
  operation.run(input.data, output.data);

  const auto row_of = [](const cv::Mat_<float>& matrix, int row) {
    return Values(matrix.row(row));
  };
  const auto count = static_cast<double>(input.total());
  double mean = 0;
  double variance = 0;
  for (int row = 0; row < input.rows; ++row) mean += cv::sum(row_of(input, row))[0] / count;
  for (int row = 0; row < input.rows; ++row)
    variance += cv::norm(row_of(input, row) - mean, cv::NORM_L2SQR) / count;
  int wrong = 0;
  for (int row = 0; row < input.rows; ++row) {
    const Values exact((row_of(input, row) - mean) / std::sqrt(variance));
    wrong += exact.cols -
             cv::countNonZero(cv::abs(row_of(output, row) - exact) <= 4e-6 * (1 + cv::abs(exact)));
  }
  BOOST_CHECK_EQUAL(wrong, 0);
}

BOOST_AUTO_TEST_CASE(nan_and_infinity_stay_in_their_group) {
  Random random(5);
  for (const double bad : {NAN, INFINITY}) {
    for (const Type type : {Type::float32, Type::float16, Type::bfloat16}) {
      for (const auto& [axis, rows] : {std::pair{0, 70}, {1, 70}, {0, 3}, {0, 1}}) {
        const View view{type, {rows, 70}};
        Values values = random.stored(view);
        values(std::min(5, rows - 1) * 70 + 5) = bad;
        const Options options{.axes = std::to_string(axis), .min_std = 0.1};
        const Values result =
            run<Normalize>(options, Tensor(view, values), {.shape = view.shape}).stored();
        for (int index = 0; index < result.cols; ++index) {
          BOOST_REQUIRE_EQUAL(std::isnan(result(index)),
                              (axis == 0 ? index % 70 : index / 70) == 5);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(integers_round_to_even_then_shift_then_saturate) {
  const Options same{.mean = 0.0F, .std = 1.0F};
  check_equal(normalize_list({.mean = 0.0F, .std = 1.0F, .scale = 255}, {-0.1, 0.5, 1.2},
                             Type::float32, {Type::uint8}),
              {0, 128, 255});
  check_equal(normalize_list(same, {-2.5, -1.5, -0.5, 0.5, 1.5, 2.5}, Type::float32,
                             {Type::int8, {}, "", {1, 1}}),
              {-1, -1, 1, 1, 3, 3});
  check_equal(normalize_list(same, {NAN, INFINITY, -INFINITY, 3e9, -3e9}, Type::float32,
                             {Type::int16, {}, "", {1, 7}}),
              {7, 32767, -32768, 32767, -32768});
  check_equal(
      normalize_list(same, {4094.6, 5000}, Type::float32, {.type = Type::uint16, .bits = 12}),
      {4095, 4095});
}

BOOST_AUTO_TEST_CASE(short_floats_convert_exactly_and_round_to_even) {
  const Options same{.mean = 0.0F, .std = 1.0F};
  for (const Type type : {Type::float16, Type::bfloat16}) {
    // Subnormal bfloat16 is subnormal float32, which armv7 flushes.
    const int first = type == Type::float16 ? 0 : 0x80;
    const int infinity = type == Type::float16 ? 0x7C00 : 0x7F80;
    Values codes(1, infinity - first);
    std::ranges::iota(codes, first);
    const Values all = decode(encode(codes, Type::uint16), type);
    check_equal(normalize_list(same, {all.begin(), all.end()}, type), all);

    std::vector<double> inputs{NAN, -INFINITY, 3.4e38};
    std::vector<double> expected{NAN, -INFINITY, INFINITY};
    for (int code = 0; code + 1 < all.cols; ++code) {
      const auto tie = static_cast<float>(-(all(code) + all(code + 1)) / 2);
      inputs.insert(inputs.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, -INFINITY)});
      expected.insert(expected.end(), {-all(code), -all(code + code % 2), -all(code + 1)});
    }
    check_equal(normalize_list(same, inputs, Type::float32, {type}), values_of(expected));
  }
}

BOOST_AUTO_TEST_CASE(the_result_does_not_depend_on_threads) {
  Random random(6);
  for (const auto& [shape, axes] :
       {std::pair{Shape{400, 500, 3}, "0,1"}, {{40, 130, 130}, "1,2"}, {{90, 7000}, "0"}}) {
    const View view{.shape = shape};
    const Tensor input(view, random.stored(view));
    const Tensor one = run<Normalize>({.axes = axes}, input, view, 1);
    BOOST_CHECK(one.bytes() == run<Normalize>({.axes = axes}, input, view, 2).bytes());
    check_close(one, normalized(input.real(), view, {}, parse_axes(axes, view)));
  }
}

BOOST_AUTO_TEST_CASE(statistics_are_real_and_in_row_major_order) {
  const Tensor input({Type::uint8, {2, 2, 2}, "nwc", {0.5, 10}},
                     values_of({10, 20, 14, 20, 0, 1, 0, 3}));
  const Tensor output({.shape = {2, 2, 2}, .layout = "ncw"});
  auto operation = make<Normalize>();
  operation.reshape({.keep_statistics = true}, input.view, output.view);
  operation.run(input.data(), output.data());
  const Statistics statistics = operation.statistics();
  BOOST_CHECK(statistics.shape == Shape({2, 1, 2}));
  check_equal(values_of(statistics.mean), {1, 5, -5, -4});
  check_equal(values_of(statistics.std), {1, 0, 0, 0.5});
}

BOOST_AUTO_TEST_CASE(smoothing_survives_a_reshape_but_not_a_new_shape) {
  auto operation = make<Normalize>();
  const auto step = [&](const std::vector<double>& values, double scale) {
    const Tensor input({.shape = {std::ssize(values)}}, values_of(values));
    const Tensor output(input.view);
    operation.reshape({.scale = scale, .smooth = true}, input.view, output.view);
    operation.remember(0.5);
    operation.run(input.data(), output.data());
    return output.stored();
  };
  check_equal(step({-1, 1}, 1), {-1, 1});
  check_equal(step({5, 11}, 2), {1, 7});
  check_equal(step({0, 0, 2, 2}, 1), {-1, -1, 1, 1});
  step({NAN, 0, 0, 0}, 1);
  check_equal(step({4, 4, 8, 8}, 1), {-1, -1, 1, 1});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
