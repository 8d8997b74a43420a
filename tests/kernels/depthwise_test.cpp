#include <opencv2/imgproc.hpp>

#include "support/backend.hpp"

namespace keel::test {
namespace {

using Options = Depthwise::Options;

const Parameter kAsymmetric({9}, {1, 2, 3, 4, 5, 6, 7, 8, 9});

Tensor filtered(const Options& options, const Tensor& input) {
  View view = input.view;
  view.shape = Depthwise::result_shape(options, view);
  return run<Depthwise>(options, input, view);
}

/// The sums of one channel. OpenCV pads, and then adds nine shifted copies.
Values correlated(const Values& plane, const Values& kernel, const Options& options,
                  cv::Size size) {
  const auto same = [](int64_t in, int64_t out, int64_t stride, int64_t dilation) {
    return std::max<int64_t>(0, (out - 1) * stride + 2 * dilation + 1 - in) / 2;
  };
  const auto [down, across] = options.dilation;
  const auto top =
      static_cast<int>(options.padding ? options.padding->top
                                       : same(plane.rows, size.height, options.stride.down, down));
  const auto left = static_cast<int>(
      options.padding ? options.padding->left
                      : same(plane.cols, size.width, options.stride.across, across));
  const cv::Size dense((size.width - 1) * options.stride.across + 1,
                       (size.height - 1) * options.stride.down + 1);
  Values padded;
  cv::copyMakeBorder(
      plane.clone(), padded, top, std::max<int>(0, dense.height + 2 * down - top - plane.rows),
      left, std::max<int>(0, dense.width + 2 * across - left - plane.cols),
      options.border == Depthwise::Border::zero ? cv::BORDER_CONSTANT : cv::BORDER_REPLICATE);
  Values all(dense, 0.0);
  for (int tap = 0; tap < 9; ++tap)
    all += kernel(tap) * padded(cv::Rect(cv::Point(tap % 3 * across, tap / 3 * down), dense));
  Values sums(size);
  for (int at = 0; at < size.area(); ++at) {
    sums(at / size.width, at % size.width) =
        all(at / size.width * options.stride.down, at % size.width * options.stride.across);
  }
  return sums;
}

double activated(double value, Depthwise::Activation activation, double six) {
  using enum Depthwise::Activation;
  if (activation == abs) return std::abs(value);
  return activation == none ? value : std::clamp(value, 0.0, activation == relu6 ? six : INFINITY);
}

/// Both have four axes; the weights are nine, or as ONNX has them.
void check_filtered(const Options& options, const Tensor& input, const Tensor& output) {
  const View& in = input.view;
  const View& out = output.view;
  const Values planes = permute(Values(input.stored() - in.quantization.zero_point), in, "nchw");
  const int channels = size_on(out, 'c');
  const int in_area = size_on(in, 'h') * size_on(in, 'w');
  const cv::Size size(size_on(out, 'w'), size_on(out, 'h'));
  const bool exact = is_integer(in.type) && is_integer(out.type);
  const Values found = permute(output.stored(), out, "nchw");
  Values expected(found.size());
  double magnitude = 0;
  for (int plane = 0; plane < size_on(in, 'n') * channels; ++plane) {
    const auto of_channel = [&](const Parameter& values, int count = 1, int at = 0) -> double {
      const size_t index = (plane % channels * count + at) % values.values.size();
      return values.integers.empty() ? double{values.values[index]} : values.integers[index];
    };
    Values kernel(1, 9);
    for (int tap = 0; tap < 9; ++tap)
      kernel(tap) = of_channel(options.weights, 9, tap) - options.weight_zero_point;
    const int first = plane / (channels / size_on(in, 'c')) * in_area;
    const Values source =
        planes.colRange(first, first + in_area).clone().reshape(1, size_on(in, 'h'));
    const double scale = in.quantization.scale * of_channel(options.weight_scale);
    const double bias = of_channel(options.bias);
    int at = plane * size.area();
    for (const double sum : correlated(source, kernel, options, size)) {
      const float steps =
          static_cast<float>(sum + bias) * static_cast<float>(scale / out.quantization.scale);
      const double real = is_integer(in.type) ? (sum + bias) * scale : sum * scale + bias;
      expected(at++) =
          exact ? std::nearbyint(activated(steps, options.activation,
                                           static_cast<float>(6 / out.quantization.scale)))
                : activated(real, options.activation, 6);
    }
    if (!is_integer(in.type))
      magnitude = std::max(magnitude,
                           cv::norm(source, cv::NORM_INF) * cv::norm(kernel, cv::NORM_L1) * scale);
  }
  BOOST_CHECK(output.gaps_untouched());
  if (!exact) return check_close(found, out, expected, 5e-7 * magnitude);
  for (double& steps : expected)
    steps = std::clamp<double>(steps + out.quantization.zero_point, lowest_value(out),
                               highest_value(out));
  check_equal(found, expected);
}

Options random_options(Random& random, int64_t channels, bool quantized) {
  const auto whole = [&](Parameter parameter) {
    for (float& value : parameter.values) value = quantized ? std::floor(value) : value / 100;
    return parameter;
  };
  const auto step = [&] { return random.one_in(2) ? 1 : random.pick(std::array{1, 2, 2, 3, 7}); };
  const bool offset = random.one_in(5);
  Options options{.weights = whole(
                      random.parameter({channels, 1, 3, 3}, offset ? 0 : -128, offset ? 256 : 128)),
                  .weight_scale = random.parameter({random.one_in(2) ? 1 : channels}, 0.001, 0.01),
                  .weight_zero_point = offset && quantized ? random.between(0, 255) : 0,
                  .bias = whole(random.parameter({channels}, -9000, 9000)),
                  .border = Depthwise::Border{random.between(0, 1)},
                  .activation = Depthwise::Activation{random.between(0, 3)}};
  if (!quantized) options.weight_scale = 0.5F, options.bias = random.parameter({channels}, -1, 1);
  if (random.one_in(2)) options.stride = {step(), step()};
  if (random.one_in(3)) options.dilation = {step(), step()};
  const auto side = [&](int64_t dilation) { return dilation + random.between(0, 3); };
  const auto [down, across] = options.dilation;
  if (random.one_in(4))
    options.padding = {side(down), random.between(0, 1), side(down), side(2 * across)};
  return options;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(depthwise)

BOOST_AUTO_TEST_CASE(an_impulse_at_each_place_reaches_no_other_row_or_sample) {
  for (const char* layout : {"nhwc", "nchw"}) {
    const View view{Type::uint8, {2, 3, 3, 3}, layout, {1, 100}};
    for (int place = 0; place < 54; ++place) {
      Values values(1, 54, 100.0);
      values(place) = 110;
      const Tensor input(view, values);
      check_filtered({kAsymmetric}, input, filtered({kAsymmetric}, input));
    }
  }
  const Tensor corner({Type::uint8, {2, 2}, "hw"}, values_of({1, 0, 0, 0}));
  check_equal(filtered({kAsymmetric}, corner).stored(), {5, 4, 2, 1});
}

BOOST_AUTO_TEST_CASE(dilation_and_images_smaller_than_the_kernel) {
  Random random(1);
  for (const auto& [side, dilation] : {std::pair{5, 2}, {1, 1}, {2, 1}, {2, 5}, {40, 300}}) {
    for (const auto border : {Depthwise::Border::zero, Depthwise::Border::replicate}) {
      const View view{Type::int8, {1, side, side, 2}, "nhwc", {1, -7}};
      const Tensor input(view, random.stored(view));
      const Options options{.weights = kAsymmetric,
                            .weight_scale = 0.03F,
                            .dilation = {dilation, dilation},
                            .padding = Depthwise::Padding{dilation, dilation, dilation, dilation},
                            .border = border};
      check_filtered(options, input, filtered(options, input));
    }
  }
}

BOOST_AUTO_TEST_CASE(same_padding_puts_an_odd_row_last_and_valid_has_none) {
  const Tensor input({Type::uint8, {4, 4}, "hw"}, Values(1, 16, 1.0));
  const Parameter ones({3, 3}, std::vector<float>(9, 1));
  check_equal(filtered({.weights = ones, .stride = {2, 2}}, input).stored(), {9, 6, 6, 4});
  check_equal(filtered({.weights = ones, .padding = Depthwise::Padding{}}, input).stored(),
              {9, 9, 9, 9});
}

BOOST_AUTO_TEST_CASE(without_a_border_the_input_is_read_where_it_lies_and_no_further) {
  Random random(3);
  const Options options{.weights = kAsymmetric, .padding = Depthwise::Padding{}};
  for (const Type type : {Type::uint8, Type::int8, Type::float32}) {
    for (int width = 3; width < 80; ++width) {
      const View view{type, {1, 3, width, 3}, width % 4 == 0 ? "nchw" : "nhwc"};
      const Tensor input(view, random.stored(view));
      check_filtered(options, input, filtered(options, input));
    }
  }
}

BOOST_AUTO_TEST_CASE(extreme_sums_neither_saturate_nor_round_twice) {
  const Tensor white({Type::uint8, {3, 3, 70}, "hwc"}, Values(1, 630, 255.0));
  for (const auto& [weight, expected] : {std::pair{127.0F, 71.0}, {-128.0F, -72.0}}) {
    const Options options{.weights = {{9}, std::vector<float>(9, weight)},
                          .weight_scale = 0x1p-12F,
                          .padding = Depthwise::Padding{}};
    check_equal(run<Depthwise>(options, white, {Type::uint8, {70}, "c", {1, 128}}).stored(),
                Values(1, 70, expected + 128));
  }
  const Tensor counts({Type::uint8, {1, 4}, "hw"}, values_of({1, 2, 6, 10}));
  const Parameter centre({9}, {0, 0, 0, 0, 1, 0, 0, 0, 0});
  check_equal(filtered({.weights = centre, .weight_scale = 0.25F}, counts).stored(), {0, 0, 2, 2});
  check_equal(filtered({.weights = centre, .weight_scale = 1e20F}, counts).stored(),
              {255, 255, 255, 255});
  // Float32 would round this bias down to a tie, which then stays at 0.
  const Options options{
      .weights = centre, .weight_scale = 0x1p-25F, .bias = parse_parameter("16777217")};
  check_equal(filtered(options, counts).stored(), {1, 1, 1, 1});
}

BOOST_AUTO_TEST_CASE(weights_as_tflite_has_them_give_the_same) {
  Random random(2);
  const View view{Type::int8, {1, 9, 11, 3}, "nhwc", {0.05, 3}};
  const Tensor input(view, random.stored(view));
  Options options = random_options(random, 6, true);
  const Values expected = filtered(options, input).stored();
  const Values turned = permute(expand(options.weights, {6, 1, 3, 3}, 0),
                                {.shape = {6, 1, 3, 3}, .layout = "oihw"}, "ihwo");
  options.weights = {{1, 3, 3, 6}, {turned.begin(), turned.end()}};
  check_equal(filtered(options, input).stored(), expected);
}

BOOST_AUTO_TEST_CASE(random_shapes_layouts_types_and_options) {
  for (int seed = 0; seed < 700; ++seed) {
    Random random(seed);
    const Type type = random.pick(std::array{Type::uint8, Type::int8, Type::float32});
    const Type out = random.one_in(4) ? random.pick(kAllTypes) : type;
    const int channels = random.pick(std::array{1, 2, 3, 3, 5, 16, 33, 70, 130});
    const bool large = seed % 35 == 0;
    const View planar{.shape = {random.between(1, 2), channels, random.between(1, large ? 70 : 20),
                                random.between(1, (large ? 6000 : 300) / channels + 4)},
                      .layout = "nchw"};
    const auto laid = [&](Type own, const View& sizes, const std::string& layout) {
      const View view{own, permute(sizes, layout), layout, random.quantization(own)};
      return random.one_in(3) ? random.scattered(view) : view;
    };
    const std::array layouts{"nhwc", "nchw"};
    const View view = laid(type, planar, random.pick(layouts));
    const Options options = random_options(
        random, channels * (random.one_in(5) ? random.between(2, 3) : 1), is_integer(type));
    BOOST_TEST_CONTEXT("seed " << seed << ": " << describe(view)) {
      const Tensor input(view, random.stored(view));
      const View result{.shape = Depthwise::result_shape(options, view), .layout = view.layout};
      check_filtered(
          options, input,
          run<Depthwise>(options, input,
                         laid(out, result, random.one_in(5) ? random.pick(layouts) : view.layout)));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace keel::test
