#include "keel/depthwise.hpp"

#include "keel/message.hpp"
#include "ops/describe.hpp"

namespace keel {
namespace {

using Options = Depthwise::Options;

constexpr int64_t kTaps = DepthwiseJob::kTaps;
constexpr int64_t kLongestStep = 32768;
/// Nine products of a byte and such a weight add up exactly in float32.
constexpr double kLargestWeight = 4095;
constexpr int kLargestBias = 1 << 30;

View checked_input(const Source& source) {
  if (source.yuv) fail("a depthwise filter takes no YUV; convert it with keelnormalize first");
  const View whole = source.whole();
  if (size_of(whole.type) != 1 && whole.type != Type::float32) {
    fail("the input is ", name(whole.type), "; a depthwise filter takes uint8, int8 or float32, ",
         "which keelnormalize mean=0 out-type=float32 makes");
  }
  frame_of(whole, "a depthwise filter");
  if (whole.layout.find_first_not_of("nhwc") != std::string::npos) {
    fail("a depthwise filter needs a layout of n, h, w and c, not ", whole.layout);
  }
  return whole;
}

/// Where the weights of the output's channels lie.
struct Weights {
  int64_t channels;
  int64_t channel_stride;
  int64_t tap_stride;
};

Weights arrange_weights(const Parameter& weights, const View& input) {
  check_values(weights, "weights");
  const int64_t channels = size_on(input, 'c');
  const Shape& shape = weights.shape;
  if (shape == Shape{kTaps} || fit_rank(shape, 2) == Shape{3, 3} || shape == Shape{1, 3, 3, 1}) {
    return {channels, 0, 1};
  }
  const int64_t count = std::ssize(weights.values) / kTaps;
  const bool fits = count % channels == 0 && (find_axis(input, 'c') || count == 1);
  if (fits && shape == Shape{count, 1, 3, 3}) return {count, kTaps, 1};
  if (fits && shape == Shape{1, 3, 3, count}) return {count, 1, count};
  fail("weights has shape ", shape, "; it must be 9 numbers, or (C*m, 1, 3, 3) or (1, 3, 3, C*m) ",
       "for the C = ", channels, " channels of ", input.layout, input.shape);
}

DepthwiseJob::Axis plan_axis(int64_t size, int64_t stride, int64_t dilation,
                             std::optional<std::pair<int64_t, int64_t>> padding) {
  for (const auto& [title, step] : {std::pair{"stride", stride}, {"dilation", dilation}}) {
    if (step < 1 || step > kLongestStep) {
      fail(title, " is ", step, "; it must be 1 to ", kLongestStep);
    }
  }
  const int64_t reach = 2 * dilation + 1;
  const int64_t same = std::max<int64_t>(0, (divide_up(size, stride) - 1) * stride + reach - size);
  const auto [before, after] = padding.value_or(std::pair{same / 2, same - same / 2});
  for (const int64_t side : {before, after}) {
    if (side < 0 || side > kLongestStep) {
      fail("padding holds ", side, "; each side must be 0 to ", kLongestStep);
    }
  }
  if (before + size + after < reach) {
    fail("a side of ", size, " with padding ", before, " and ", after, " is less than the ", reach,
         " that the filter spans; set padding=same, or more of it");
  }
  return {size, (before + size + after - reach) / stride + 1, stride, dilation, before};
}

DepthwiseJob describe_geometry(const Options& options, const View& input) {
  const auto& padding = options.padding;
  using Sides = std::optional<std::pair<int64_t, int64_t>>;
  return {.batch = size_on(input, 'n'),
          .down = plan_axis(size_on(input, 'h'), options.stride.down, options.dilation.down,
                            padding ? Sides({padding->top, padding->bottom}) : std::nullopt),
          .across = plan_axis(size_on(input, 'w'), options.stride.across, options.dilation.across,
                              padding ? Sides({padding->left, padding->right}) : std::nullopt),
          .multiplier = arrange_weights(options.weights, input).channels / size_on(input, 'c'),
          .replicates = options.border == Depthwise::Border::replicate};
}

View result_of(const DepthwiseJob& job, View view) {
  view.shape[*find_axis(view, 'h')] = job.down.out_size;
  view.shape[*find_axis(view, 'w')] = job.across.out_size;
  if (const auto c = find_axis(view, 'c')) view.shape[*c] *= job.multiplier;
  return view;
}

void check_per_channel(const Parameter& parameter, int64_t channels, std::string_view title) {
  check_values(parameter, title);
  const int64_t count = std::ssize(parameter.values);
  if (count != 1 && count != channels) {
    fail(title, " has ", count, " values; it needs 1, or one for each of the output's ", channels,
         " channels");
  }
}

std::vector<double> read_bias(const Parameter& bias, bool quantized) {
  if (!quantized) return {bias.values.begin(), bias.values.end()};
  const auto whole = whole_numbers(bias);
  const auto fits = [](int value) { return value >= -kLargestBias && value <= kLargestBias; };
  if (!whole || !std::ranges::all_of(*whole, fits)) {
    fail("for integer input, bias must hold whole numbers up to 2^30, in units of in-scale times ",
         "weight-scale");
  }
  return {whole->begin(), whole->end()};
}

void check_whole(double weight, int zero_point) {
  if (weight != std::floor(weight)) {
    fail("weights holds ", weight, ", but integer input needs whole numbers; give their common ",
         "factor as weight-scale, as in weights=1,2,1,2,4,2,1,2,1 weight-scale=0.0625");
  }
  if (std::abs(weight - zero_point) > kLargestWeight) {
    fail("weights holds ", weight, "; for integer input it must lie within ", kLargestWeight,
         " of weight-zero-point, which is ", zero_point);
  }
}

void describe_channels(DepthwiseJob& job, const Options& options, const View& input) {
  const Weights weights = arrange_weights(options.weights, input);
  check_channels(weights.channels, "a depthwise filter");
  check_per_channel(options.weight_scale, weights.channels, "weight-scale");
  check_per_channel(options.bias, weights.channels, "bias");
  const bool quantized = is_integer(input.type);
  const std::vector<double> biases = read_bias(options.bias, quantized);
  const std::vector<float>& scales = options.weight_scale.values;
  job.channels.resize(weights.channels);
  for (int64_t index = 0; index < weights.channels; ++index) {
    DepthwiseJob::Channel& channel = job.channels[index];
    const double scale = scales[index % scales.size()];
    if (scale <= 0) fail("weight-scale holds ", scale, "; it must be above 0");
    double bias = biases[index % biases.size()];
    for (int64_t tap = 0; tap < kTaps; ++tap) {
      const double weight =
          options.weights.values[index * weights.channel_stride + tap * weights.tap_stride];
      if (quantized) check_whole(weight, options.weight_zero_point);
      channel.weights[tap] =
          static_cast<float>((weight - options.weight_zero_point) * (quantized ? 1 : scale));
      bias -= static_cast<double>(channel.weights[tap]) * input.quantization.zero_point;
    }
    channel.bias = static_cast<float>(bias);
    channel.bias_rest = static_cast<float>(bias - channel.bias);
    const double factor =
        (quantized ? input.quantization.scale * scale : 1) / job.output.quantization.scale;
    if (factor > 0x1p96)
      fail("in-scale times weight-scale is ", factor,
           " times out-scale, which float32 cannot carry; check the three");
    channel.factor = static_cast<float>(factor);
  }
}

Rectifier to_rectifier(Depthwise::Activation activation, double scale) {
  using enum Depthwise::Activation;
  return {activation == abs, activation == relu || activation == relu6 ? 0 : -INFINITY,
          activation == relu6 ? static_cast<float>(6 / scale) : INFINITY};
}

}  // namespace

Shape Depthwise::result_shape(const Options& options, const Source& input) {
  const View whole = checked_input(input);
  return result_of(describe_geometry(options, whole), whole).shape;
}

void Depthwise::reshape(const Options& options, const Source& input, const View& output) {
  engine().clear();
  const View whole = checked_input(input);
  refuse_int32(whole, output);
  DepthwiseJob job = describe_geometry(options, whole);
  job.output = match_output(result_of(job, whole), output);
  job.output.strides = to_nhwc(whole, job.output.strides, 0);
  job.planes = to_image(input, whole).planes;
  for (Plane& plane : job.planes) {
    plane.view.strides = to_nhwc(whole, plane.view.strides, 0);
    plane.view.quantization = whole.quantization;
  }
  describe_channels(job, options, whole);
  job.rectifier = to_rectifier(options.activation, output.quantization.scale);
  engine().plan(std::move(job));
}

}  // namespace keel
