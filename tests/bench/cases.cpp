#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "keel/message.hpp"

namespace keel::bench {
namespace {

Parameter ramp(const Case& work, float first) {
  std::vector<float> values(size_on(work.input, 'c'));
  for (size_t channel = 0; channel < values.size(); ++channel)
    values[channel] = first + static_cast<float>(channel % 16) / 16;
  return {{std::ssize(values)}, values};
}

std::string to_list(const Parameter& parameter) {
  std::string list;
  for (const float value : parameter.values) list += concat(list.empty() ? "" : ",", value);
  return list;
}

Parameter weights() { return {{9}, {kWeights.begin(), kWeights.end()}}; }

template <class Kind>
std::shared_ptr<Operation> planned(const Stage& stage, const typename Kind::Options& options) {
  const auto operation = std::make_shared<Kind>(stage.execution);
  operation->reshape(options, stage.work.source(), stage.work.output);
  return operation;
}

}  // namespace

Source Case::source() const {
  const int64_t size = size_of(input.type);
  const int64_t w = width();
  const int64_t h = height();
  const auto plane = [&](int64_t rows, int64_t columns, int64_t channels, int64_t step, int64_t gap,
                         int64_t offset) {
    return View{input.type,
                {1, rows, columns, channels},
                "nhwc",
                {},
                {0, columns * step * size, step * size, gap * size},
                offset * size};
  };
  Source source;
  if (format == "BGRx") return plane(h, w, 3, 4, -1, 2);
  if (format == "GBR") {
    source.planes = {plane(h, w, 1, 1, 0, 2 * w * h), plane(h, w, 1, 1, 0, 0),
                     plane(h, w, 1, 1, 0, w * h)};
    return source;
  }
  source.yuv = Yuv{.depth = size == 2 ? 10 : 8};
  if (format == "NV12" || format == "P010_10LE") {
    source.planes = {plane(h, w, 1, 1, 0, 0), plane(h / 2, w / 2, 2, 2, 1, w * h)};
  } else if (format == "I420") {
    source.planes = {plane(h, w, 1, 1, 0, 0), plane(h / 2, w / 2, 1, 1, 0, w * h),
                     plane(h / 2, w / 2, 1, 1, 0, w * h * 5 / 4)};
  } else if (format == "YUY2") {
    source.planes = {plane(h, w, 1, 2, 0, 0), plane(h, w / 2, 2, 4, 2, 1)};
    source.yuv->subsample_y = 1;
  } else {
    return input;
  }
  return source;
}

int64_t Case::input_bytes() const {
  const int64_t dense = dense_bytes(input.type, input.shape);
  if (format == "BGRx") return dense / 3 * 4;
  if (format == "YUY2") return dense / 3 * 2;
  return source().yuv ? dense / 2 : dense;
}

std::string Case::element() const {
  std::string text = std::array{"keelnormalize", "keelgroupnorm", "keelmean", "keelarith",
                                "keeldepthwise"}[static_cast<size_t>(kind)];
  if (kind == Kind::normalize) {
    text += concat(computed ? "" : " preset=imagenet", " fit=", static_cast<int>(fit),
                   " filter=", static_cast<int>(filter), " pad-value=", kPadValue,
                   " out-width=", size_on(output, 'w'), " out-height=", size_on(output, 'h'));
  } else if (kind == Kind::group_norm) {
    text += concat(" groups=", groups, " activation=", static_cast<int>(activation),
                   " gamma=", to_list(gamma_of(*this)), " beta=", to_list(beta_of(*this)));
  } else if (kind == Kind::arith) {
    text += concat(" op=", static_cast<int>(op) + 1, " operand-scale=", operand.quantization.scale,
                   " operand-zero-point=", operand.quantization.zero_point);
  } else if (kind == Kind::depthwise) {
    text +=
        concat(" weights=", to_list(weights()), " weight-scale=", kWeightScale, " stride=", stride);
  }
  if (input.quantization != Quantization{})
    text += concat(" in-scale=", input.quantization.scale,
                   " in-zero-point=", input.quantization.zero_point);
  if (axes) text += " axes=" + *axes;
  return concat(text, " out-type=", keel::name(output.type), " out-layout=", output.layout,
                " out-scale=", output.quantization.scale,
                " out-zero-point=", output.quantization.zero_point);
}

Memory::Memory(int64_t size) {
  constexpr size_t kPage = 4096;
  // XNNPACK reads a little past its input.
  const size_t rounded = (size / kPage + 2) * kPage;
  memory_.reset(std::aligned_alloc(kPage, rounded), std::free);
  std::memset(memory_.get(), 0, rounded);
}

Memory make_noise(Type type, int64_t bytes, unsigned seed) {
  const Memory memory(bytes);
  std::minstd_rand random(seed);
  if (type == Type::float32) {
    std::generate_n(memory.as<float>(), bytes / 4,
                    [&] { return static_cast<float>(random() % 4096) / 1024 - 1; });
  } else {
    // Without these bits, float16 values are finite and normal.
    const int mask = is_integer(type) ? 0xFF : 0xBF;
    std::generate_n(memory.as(), bytes,
                    [&] { return (random() & mask) | (mask == 0xFF ? 0 : 0x20); });
  }
  return memory;
}

Memory make_input(const Case& work) {
  const Memory memory = make_noise(work.input.type, work.input_span(), 1);
  const Source source = work.source();
  if (!work.format.empty() && work.input.type == Type::uint8) {
    // Smooth, so that peers whose resizing differs in detail can still be compared.
    for (const View& plane : source.planes) {
      const Shape strides = strides_of(plane);
      for (int64_t index = 0; index < plane.shape[1] * plane.shape[2] * plane.shape[3]; ++index) {
        const int64_t c = index % plane.shape[3];
        const int64_t x = index / plane.shape[3] % plane.shape[2];
        const int64_t y = index / plane.shape[3] / plane.shape[2];
        const int64_t wave = std::abs((x * (c + 2) + y * 3) / 40 % 128 - 64);
        memory.as()[plane.offset + y * strides[1] + x * strides[2] + c * strides[3]] =
            static_cast<uint8_t>(96 + wave);
      }
    }
  }
  return memory;
}

double mean_distance(const Case& work, const void* a, const void* b) {
  const auto between = [&]<class T>(const T* first) {
    const int64_t count = work.output_bytes() / static_cast<int64_t>(sizeof(T));
    return std::transform_reduce(
               first, first + count, static_cast<const T*>(b), 0.0, std::plus{},
               [](double x, double y) {
                 return x == y || (std::isnan(x) && std::isnan(y)) ? 0 : std::abs(x - y);
               }) /
           static_cast<double>(count);
  };
  if (work.output.type == Type::int8) return between(static_cast<const int8_t*>(a));
  return work.output.type == Type::float32 ? between(static_cast<const float*>(a))
                                           : between(static_cast<const uint8_t*>(a));
}

double bound_for(const Case& work) {
  return work.output.type != Type::float32 ? 0.1 : work.resizes() ? 0.06 : 1e-4;
}

Parameter gamma_of(const Case& work) { return ramp(work, 0.5); }
Parameter beta_of(const Case& work) { return ramp(work, -0.5); }

std::shared_ptr<Operation> plan(const Stage& stage) {
  const Case& work = stage.work;
  if (work.kind == Kind::mean) return planned<Mean>(stage, {work.axes});
  if (work.kind == Kind::depthwise) {
    return planned<Depthwise>(
        stage,
        {.weights = weights(), .weight_scale = kWeightScale, .stride = {work.stride, work.stride}});
  }
  if (work.kind == Kind::arith) {
    const auto operation = std::make_shared<Arith>(stage.execution);
    operation->reshape({work.op}, work.source(), work.operand, work.output);
    return operation;
  }
  if (work.kind == Kind::group_norm) {
    return planned<GroupNorm>(stage, {.groups = work.groups,
                                      .gamma = gamma_of(work),
                                      .beta = beta_of(work),
                                      .activation = work.activation});
  }
  Normalize::Options options{
      .axes = work.axes,
      .geometry = {.fit = work.fit, .filter = work.filter, .pad_value = kPadValue}};
  if (!work.computed) {
    options.mean = Parameter({3}, {kImagenetMean.begin(), kImagenetMean.end()});
    options.std = Parameter({3}, {kImagenetStd.begin(), kImagenetStd.end()});
    options.unit_range = true;
  }
  return planned<Normalize>(stage, options);
}

Runner library_runner(const Stage& stage) {
  return [operation = plan(stage), in = stage.input.as(), operand = stage.operand.as(),
          out = stage.output.as()] { operation->run({in, in, in}, {operand}, out); };
}

}  // namespace keel::bench
