#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "keel/message.hpp"

namespace keel::bench {
namespace {

View laid_out(Type type, const std::string& layout, int64_t channels, int64_t height,
              int64_t width) {
  return {type,
          layout == "nchw" ? Shape{1, channels, height, width} : Shape{1, height, width, channels},
          layout};
}

View picture(const std::string& format, int width, int height) {
  const bool deep = format.starts_with("GRAY16") || format.starts_with("P010");
  return laid_out(deep ? Type::uint16 : Type::uint8, "nhwc", format.starts_with("GRAY") ? 1 : 3,
                  height, width);
}

Case normalize(const std::string& format, int width, int height, bool computed) {
  const View input = picture(format, width, height);
  return {.name = concat("normalize, ", computed ? "computed" : "supplied", ", ", format, " ",
                         width, "x", height),
          .kind = Kind::normalize,
          .format = format,
          .input = input,
          .output = laid_out(Type::float32, "nchw", input.shape[3], height, width),
          .required_peer = "OpenCV",
          .computed = computed};
}

Case resize(const std::string& format, int width, int height, int side, Fit fit = Fit::stretch,
            Filter filter = Filter::bilinear) {
  Case work = normalize(format, width, height, false);
  constexpr std::array kFilters = {"", ", antialias", ", bicubic", ", area", ", nearest"};
  work.name =
      concat(format, " ", width, "x", height, " to ", side, "x", side,
             fit == Fit::letterbox ? ", letterbox" : "", kFilters[static_cast<size_t>(filter)]);
  work.output = laid_out(Type::float32, "nchw", 3, side, side);
  work.required_peer = "libyuv";
  work.fit = fit;
  work.filter = filter;
  return work;
}

Case group_norm(const std::string& layout, int channels, int side,
                Activation activation = Activation::none, Type type = Type::float32) {
  const View view = laid_out(type, layout, channels, side, side);
  constexpr std::array kActivations = {"", ", ReLU", ", SiLU", ", GELU"};
  return {.name = concat("group norm, ", name(type), " ", layout, " ", channels, "x", side, "x",
                         side, kActivations[static_cast<size_t>(activation)]),
          .kind = Kind::group_norm,
          .format = "",
          .input = view,
          .output = view,
          .required_peer = "PyTorch",
          .activation = activation};
}

Case mean(const View& input, const std::string& format = "") {
  const std::string what =
      format.empty() ? concat(name(input.type), " ", input.layout, " ", size_on(input, 'c'), "x")
                     : format + " ";
  return {.name = concat("mean, ", what, size_on(input, 'w'), "x", size_on(input, 'h')),
          .kind = Kind::mean,
          .format = format,
          .input = input,
          .output = laid_out(input.type, input.layout, size_on(input, 'c'), 1, 1),
          .required_peer = "XNNPACK"};
}

Case to(Case work, Type type, const std::string& layout) {
  const View& old = work.output;
  work.output = laid_out(type, layout, size_on(old, 'c'), size_on(old, 'h'), size_on(old, 'w'));
  if (is_integer(type) && work.kind != Kind::mean) work.output.quantization.scale = 0.03125;
  work.name += concat(" to ", name(type), " ", layout);
  return work;
}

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

template <class Operation>
Runner runner_for(const Stage& stage, const typename Operation::Options& options) {
  const auto operation = std::make_shared<Operation>(stage.execution);
  operation->reshape(options, stage.work.source(), stage.work.output);
  return [operation, in = stage.input.as(), out = stage.output.as()] {
    operation->run({in, in, in}, out);
  };
}

}  // namespace

std::vector<Case> peer_cases() {
  return {normalize("RGB", 224, 224, false),
          normalize("RGB", 640, 640, false),
          normalize("RGB", 1920, 1080, false),
          normalize("RGB", 640, 640, true),
          normalize("RGB", 1920, 1080, true),
          group_norm("nchw", 256, 14),
          group_norm("nchw", 320, 64),
          group_norm("nhwc", 320, 64),
          group_norm("nhwc", 320, 64, Activation::silu),
          group_norm("nchw", 128, 256),
          mean(laid_out(Type::uint8, "nhwc", 2048, 7, 7)),
          mean(laid_out(Type::uint8, "nhwc", 32, 112, 112)),
          mean(picture("RGB", 1920, 1080), "RGB"),
          resize("NV12", 1920, 1080, 640, Fit::letterbox),
          resize("NV12", 1920, 1080, 416),
          resize("NV12", 1280, 720, 224),
          resize("I420", 1920, 1080, 416),
          resize("YUY2", 1280, 720, 300),
          resize("RGB", 1920, 1080, 416)};
}

std::vector<Case> wide_cases() {
  std::vector<Case> cases{normalize("RGB", 16, 16, false),
                          normalize("RGB", 299, 299, false),
                          normalize("BGRx", 1917, 1079, true),
                          normalize("RGB", 7680, 4320, false),
                          normalize("GBR", 640, 480, false),
                          normalize("NV12", 1280, 720, false),
                          normalize("GRAY16_LE", 640, 512, true),
                          to(normalize("RGB", 640, 640, false), Type::float32, "nhwc"),
                          to(normalize("RGB", 640, 640, false), Type::float16, "nchw"),
                          to(normalize("RGB", 640, 640, false), Type::int8, "nhwc"),
                          to(normalize("BGRx", 640, 640, false), Type::int8, "nhwc"),
                          to(resize("NV12", 1920, 1080, 640, Fit::letterbox), Type::int8, "nhwc"),
                          resize("NV12", 3840, 2160, 512),
                          resize("NV12", 640, 480, 1024),
                          resize("P010_10LE", 1920, 1080, 416),
                          resize("NV12", 1920, 1080, 224, Fit::stretch, Filter::antialias),
                          resize("RGB", 1280, 720, 224, Fit::stretch, Filter::bicubic),
                          resize("BGRx", 1280, 720, 224, Fit::stretch, Filter::area),
                          group_norm("nhwc", 96, 57, Activation::gelu),
                          group_norm("nchw", 320, 64, Activation::silu, Type::float16),
                          to(group_norm("nchw", 320, 64), Type::float32, "nhwc"),
                          to(group_norm("nhwc", 320, 64), Type::int8, "nhwc"),
                          mean(laid_out(Type::uint8, "nchw", 2048, 7, 7)),
                          mean(laid_out(Type::int8, "nchw", 64, 56, 56)),
                          mean(laid_out(Type::float32, "nhwc", 1280, 7, 7)),
                          mean(picture("NV12", 1920, 1080), "NV12"),
                          mean(picture("YUY2", 1920, 1080), "YUY2")};
  for (Case& work : cases) work.required_peer.clear();
  return cases;
}

std::vector<Case> sweep_cases(unsigned seed) {
  std::mt19937 random(seed);
  const auto pick = [&](const auto& list) { return list[random() % std::size(list)]; };
  const auto any_type = [&] {
    return pick(std::array{Type::uint8, Type::int8, Type::uint16, Type::float16, Type::float32,
                           Type::float32});
  };
  const auto any_layout = [&] { return pick(std::array{"nchw", "nhwc"}); };
  std::vector<Case> cases;
  while (cases.size() < 40) {
    const int channels = pick(std::array{1, 2, 3, 5, 17, 24, 100, 384});
    const auto width = static_cast<int64_t>(5 + random() % 700);
    const auto height = static_cast<int64_t>(5 + random() % 300);
    const View input = laid_out(any_type(), any_layout(), channels, height, width);
    const int64_t bytes = dense_bytes(input.type, input.shape);
    if (bytes < 64 << 10 || bytes > 8 << 20) continue;
    Case work{.name = "",
              .kind = pick(std::array{Kind::normalize, Kind::group_norm, Kind::mean}),
              .format = "",
              .input = input,
              .output = input,
              .computed = true,
              .groups = channels % 4 == 0 ? 4 : 1};
    if (work.kind != Kind::group_norm)
      work.axes = pick(std::array{"hw", "hw", "hwc", "w", "h", "c"});
    if (work.kind == Kind::mean) work.output.shape = Mean::result_shape({work.axes}, input);
    work.name = concat(
        std::array{"normalize", "group norm", "mean"}[static_cast<size_t>(work.kind)], " ",
        work.axes.value_or("groups"), ", ", name(input.type), " ", input.layout, input.shape);
    cases.push_back(to(work, any_type(), random() % 4 == 0 ? any_layout() : input.layout));
  }
  return cases;
}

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
  std::string text =
      std::array{"keelnormalize", "keelgroupnorm", "keelmean"}[static_cast<size_t>(kind)];
  if (kind == Kind::normalize) {
    text += concat(computed ? "" : " preset=imagenet", " fit=", static_cast<int>(fit),
                   " filter=", static_cast<int>(filter), " pad-value=", kPadValue,
                   " out-width=", size_on(output, 'w'), " out-height=", size_on(output, 'h'));
  } else if (kind == Kind::group_norm) {
    text += concat(" groups=", groups, " activation=", static_cast<int>(activation),
                   " gamma=", to_list(gamma_of(*this)), " beta=", to_list(beta_of(*this)));
  }
  if (axes) text += " axes=" + *axes;
  return concat(text, " out-type=", keel::name(output.type), " out-layout=", output.layout,
                " out-scale=", output.quantization.scale);
}

Memory::Memory(int64_t size) {
  constexpr size_t kPage = 4096;
  // XNNPACK reads a little past its input.
  const size_t rounded = (size / kPage + 2) * kPage;
  memory_.reset(std::aligned_alloc(kPage, rounded), std::free);
  std::memset(memory_.get(), 0, rounded);
}

Memory make_input(const Case& work) {
  const Memory memory(work.input_bytes());
  std::minstd_rand random(1);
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
  } else if (work.input.type == Type::float32) {
    std::generate_n(memory.as<float>(), work.input_bytes() / 4,
                    [&] { return static_cast<float>(random() % 4096) / 1024 - 1; });
  } else {
    // Without these bits, float16 values are finite and normal.
    const int mask = is_integer(work.input.type) ? 0xFF : 0xBF;
    std::generate_n(memory.as(), work.input_bytes(),
                    [&] { return (random() & mask) | (mask == 0xFF ? 0 : 0x20); });
  }
  return memory;
}

double mean_distance(const Case& work, const void* a, const void* b) {
  const auto between = [&]<class T>(const T* first) {
    const int64_t count = work.output_bytes() / static_cast<int64_t>(sizeof(T));
    return std::transform_reduce(first, first + count, static_cast<const T*>(b), 0.0, std::plus{},
                                 [](double x, double y) { return std::abs(x - y); }) /
           static_cast<double>(count);
  };
  return work.output.type == Type::float32 ? between(static_cast<const float*>(a))
                                           : between(static_cast<const uint8_t*>(a));
}

Parameter gamma_of(const Case& work) { return ramp(work, 0.5); }
Parameter beta_of(const Case& work) { return ramp(work, -0.5); }

Runner library_runner(const Stage& stage) {
  const Case& work = stage.work;
  if (work.kind == Kind::mean) return runner_for<Mean>(stage, {work.axes});
  if (work.kind == Kind::group_norm) {
    return runner_for<GroupNorm>(stage, {.groups = work.groups,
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
  return runner_for<Normalize>(stage, options);
}

}  // namespace keel::bench
