#include "plain.hpp"

#include <algorithm>
#include <cmath>

namespace keel::bench {
namespace {

struct Line {
  float gain;
  float bias;
};

Line imagenet(int channel) {
  return {1 / (255 * kImagenetStd[channel]), -kImagenetMean[channel] / kImagenetStd[channel]};
}

void normalize(const uint8_t* in, float* out, int64_t pixels, bool computed) {
  for (int channel = 0; channel < 3; ++channel) {
    Line line = imagenet(channel);
    if (computed) {
      int64_t sum = 0;
      int64_t squares = 0;
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        const int64_t value = in[3 * pixel + channel];
        sum += value;
        squares += value * value;
      }
      const double mean = static_cast<double>(sum) / static_cast<double>(pixels);
      const double std =
          std::sqrt(static_cast<double>(squares) / static_cast<double>(pixels) - mean * mean);
      line = {static_cast<float>(1 / std), static_cast<float>(-mean / std)};
    }
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      *out++ = static_cast<float>(in[3 * pixel + channel]) * line.gain + line.bias;
  }
}

void group_norm(const Case& work, const float* in, float* out) {
  const int64_t channels = size_on(work.input, 'c');
  const int64_t pixels = int64_t{work.width()} * work.height();
  const int64_t members = channels / work.groups;
  const int64_t channel_step = work.input.layout == "nchw" ? pixels : 1;
  const int64_t pixel_step = work.input.layout == "nchw" ? 1 : channels;
  const Parameter gamma = gamma_of(work);
  const Parameter beta = beta_of(work);
  for (int64_t first = 0; first < channels; first += members) {
    double sum = 0;
    double squares = 0;
    for (int64_t channel = first; channel < first + members; ++channel) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        const double value = in[channel * channel_step + pixel * pixel_step];
        sum += value;
        squares += value * value;
      }
    }
    const double mean = sum / static_cast<double>(members * pixels);
    const double std =
        std::sqrt(squares / static_cast<double>(members * pixels) - mean * mean + 1e-5);
    for (int64_t channel = first; channel < first + members; ++channel) {
      const auto gain = static_cast<float>(gamma.values[channel] / std);
      const auto bias = static_cast<float>(beta.values[channel] - mean * gain);
      const bool silu = work.activation == Activation::silu;
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        const int64_t at = channel * channel_step + pixel * pixel_step;
        const float value = in[at] * gain + bias;
        out[at] = silu ? value / (1 + std::exp(-value)) : value;
      }
    }
  }
}

void mean(const uint8_t* in, uint8_t* out, int64_t pixels, int64_t channels) {
  for (int64_t channel = 0; channel < channels; ++channel) {
    uint32_t sum = 0;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) sum += in[pixel * channels + channel];
    out[channel] = static_cast<uint8_t>(std::lrint(sum / static_cast<double>(pixels)));
  }
}

struct Tap {
  int64_t near;
  int64_t far;
  float weight;
};

std::vector<Tap> bilinear_taps(int64_t from, int64_t to, int64_t stride) {
  std::vector<Tap> taps;
  for (int64_t index = 0; index < to; ++index) {
    const double centre =
        std::max(0.0, (static_cast<double>(index) + 0.5) * static_cast<double>(from) /
                              static_cast<double>(to) -
                          0.5);
    const auto near = static_cast<int64_t>(centre);
    taps.push_back({near * stride, std::min(near + 1, from - 1) * stride,
                    static_cast<float>(centre - std::floor(centre))});
  }
  return taps;
}

struct Component {
  const uint8_t* first;
  std::vector<Tap> across;
  std::vector<Tap> down;

  [[nodiscard]] float sample(int64_t x, int64_t y) const {
    const auto blend = [](float near, float far, float weight) {
      return near + (far - near) * weight;
    };
    const auto in_row = [&](int64_t row) {
      return blend(first[row + across[x].near], first[row + across[x].far], across[x].weight);
    };
    return blend(in_row(down[y].near), in_row(down[y].far), down[y].weight);
  }
};

Runner resize(const Stage& stage) {
  const Case& work = stage.work;
  const int64_t side = size_on(work.output, 'w');
  const int64_t rows = work.fit == Fit::letterbox ? side * work.height() / work.width() : side;
  const Source source = work.source();
  std::vector<Component> parts;
  for (const View& plane : source.planes) {
    const Shape strides = strides_of(plane);
    for (int64_t channel = 0; channel < plane.shape[3]; ++channel) {
      parts.push_back({stage.input.as() + plane.offset + channel * strides[3],
                       bilinear_taps(plane.shape[2], side, strides[2]),
                       bilinear_taps(plane.shape[1], rows, strides[1])});
    }
  }
  return [=, is_yuv = source.yuv.has_value(), out = stage.output.as<float>()] {
    const std::array lines{imagenet(0), imagenet(1), imagenet(2)};
    for (int64_t row = 0; row < side; ++row) {
      const int64_t y = row - (side - rows) / 2;
      for (int64_t x = 0; x < side; ++x) {
        std::array rgb{kPadValue, kPadValue, kPadValue};
        if (y >= 0 && y < rows) {
          rgb = {parts[0].sample(x, y), parts[1].sample(x, y), parts[2].sample(x, y)};
          if (is_yuv) {
            const float luma = (rgb[0] - 16) * 1.164384F;
            const float u = rgb[1] - 128;
            const float v = rgb[2] - 128;
            rgb = {luma + 1.596027F * v, luma - 0.391762F * u - 0.812968F * v,
                   luma + 2.017232F * u};
            for (float& value : rgb) value = std::clamp(value, 0.0F, 255.0F);
          }
        }
        for (int channel = 0; channel < 3; ++channel) {
          out[(channel * side + row) * side + x] =
              rgb[channel] * lines[channel].gain + lines[channel].bias;
        }
      }
    }
  };
}

void subtract(const Case& work, const uint8_t* x, const uint8_t* y, uint8_t* out) {
  const auto gain = [&](const View& view) {
    return static_cast<float>(view.quantization.scale / work.output.quantization.scale);
  };
  const float first = gain(work.input);
  const float second = gain(work.operand);
  const float bias = static_cast<float>(work.output.quantization.zero_point) + 0.5F -
                     first * static_cast<float>(work.input.quantization.zero_point) +
                     second * static_cast<float>(work.operand.quantization.zero_point);
  const int64_t period = work.operand_bytes();
  for (const uint8_t* end = x + work.input_bytes(); x < end;) {
    for (int64_t at = 0; at < period; ++at) {
      *out++ = static_cast<uint8_t>(
          std::clamp(static_cast<int>(first * static_cast<float>(*x++) -
                                      second * static_cast<float>(y[at]) + bias),
                     0, 255));
    }
  }
}

void filter(const Case& work, const uint8_t* in, uint8_t* out) {
  const int channels = static_cast<int>(size_on(work.input, 'c'));
  const int row = work.width() * channels;
  const int height = work.height();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < row; ++x, ++in) {
      const bool inside = y > 0 && y + 1 < height && x >= channels && x + channels < row;
      int sum = 0;
#pragma GCC unroll 9
      for (int tap = 0; tap < 9; ++tap) {
        const int down = tap / 3 - 1;
        const int across = (tap % 3 - 1) * channels;
        if (inside || (y + down >= 0 && y + down < height && x + across >= 0 && x + across < row))
          sum += kWeights[tap] * in[down * row + across];
      }
      *out++ = static_cast<uint8_t>(
          std::clamp<long>(std::lrint(static_cast<float>(sum) * kWeightScale), 0, 255));
    }
  }
}

}  // namespace

Runner plain_runner(const Stage& stage) {
  const Case& work = stage.work;
  if (work.resizes()) return resize(stage);
  return [&stage, &work] {
    const int64_t pixels = int64_t{work.width()} * work.height();
    if (work.kind == Kind::normalize)
      normalize(stage.input.as(), stage.output.as<float>(), pixels, work.computed);
    if (work.kind == Kind::group_norm)
      group_norm(work, stage.input.as<float>(), stage.output.as<float>());
    if (work.kind == Kind::arith)
      subtract(work, stage.input.as(), stage.operand.as(), stage.output.as());
    if (work.kind == Kind::depthwise) filter(work, stage.input.as(), stage.output.as());
    if (work.kind == Kind::mean)
      mean(stage.input.as(), stage.output.as(), pixels, size_on(work.input, 'c'));
  };
}

}  // namespace keel::bench
