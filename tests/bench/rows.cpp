#include "rows.hpp"

#include <random>

#include "keel/message.hpp"

namespace keel::bench {
namespace {

using Op = Arith::Op;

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

std::string title_of(const View& view, const std::string& format) {
  return concat(format.empty()
                    ? concat(name(view.type), " ", view.layout, " ", size_on(view, 'c'), "x")
                    : format + " ",
                size_on(view, 'w'), "x", size_on(view, 'h'));
}

Case mean(const View& input, const std::string& format = "") {
  return {.name = "mean, " + title_of(input, format),
          .kind = Kind::mean,
          .format = format,
          .input = input,
          .output = laid_out(input.type, input.layout, size_on(input, 'c'), 1, 1),
          .required_peer = "XNNPACK"};
}

View quantized(View view, double scale, int zero_point) {
  if (is_integer(view.type))
    view.quantization = {scale, zero_point + (lowest_value(view) < 0 ? -128 : 0)};
  return view;
}

/// The operand has the input's size on the axes of `varying`, and 1 on the others.
Case arith(Arith::Op op, const View& input, const std::string& varying,
           const std::string& format = "") {
  constexpr std::array kOps = {
      "add", "sub",   "mul",   "div",       "min",     "max",           "absdiff", "squared-diff",
      "pow", "prelu", "equal", "not-equal", "greater", "greater-equal", "less",    "less-equal"};
  View operand = input;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    if (!varying.contains(input.layout[axis])) operand.shape[axis] = 1;
  }
  return {.name = concat(kOps[static_cast<size_t>(op)], ", ", title_of(input, format), ", operand ",
                         varying.empty() ? "1" : varying),
          .kind = Kind::arith,
          .format = format,
          .input = input,
          .output = compares(op) ? View{Type::uint8, input.shape, input.layout} : input,
          .required_peer = "XNNPACK",
          .op = op,
          .operand = operand};
}

/// With three scales that share no factor, as a trained model has.
Case quantized(Case work) {
  work.name = "quantized " + work.name;
  work.input = quantized(work.input, 0.0213, 121);
  work.operand = quantized(work.operand, 0.0171, 134);
  if (!compares(work.op)) work.output = quantized(work.output, 0.0337, 126);
  return work;
}

Case depthwise(const View& input, const std::string& format = "", int stride = 1) {
  const auto side = [&](char letter) { return (size_on(input, letter) + stride - 1) / stride; };
  return {.name = concat("depthwise, ", title_of(input, format),
                         stride > 1 ? concat(", stride ", stride) : ""),
          .kind = Kind::depthwise,
          .format = format,
          .input = input,
          .output = laid_out(input.type, input.layout, size_on(input, 'c'), side('h'), side('w')),
          .required_peer = "oneDNN",
          .stride = stride};
}

Case to(Case work, Type type, const std::string& layout) {
  const View& old = work.output;
  work.output = laid_out(type, layout, size_on(old, 'c'), size_on(old, 'h'), size_on(old, 'w'));
  if (is_integer(type) && work.kind != Kind::mean) work.output.quantization.scale = 0.03125;
  work.name += concat(" to ", name(type), " ", layout);
  return work;
}

/// The input's rows lie some values apart, and both sides start as many past a page.
Case padded(Case work, int64_t values) {
  View& input = work.input;
  input.strides = strides_of(input);
  for (size_t axis = input.layout.find('h'); axis > 0; --axis) {
    if (input.layout[axis] == 'h') input.strides[axis] += values * size_of(input.type);
    input.strides[axis - 1] = input.strides[axis] * input.shape[axis];
  }
  for (View* view : {&input, &work.output}) view->offset = values * size_of(view->type);
  work.name += concat(", padded by ", values);
  return work;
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
          quantized(arith(Op::sub, laid_out(Type::uint8, "nhwc", 64, 56, 56), "hwc")),
          quantized(arith(Op::sub, picture("RGB", 1920, 1080), "hwc", "RGB")),
          quantized(arith(Op::sub, picture("RGB", 1920, 1080), "c", "RGB")),
          depthwise(laid_out(Type::uint8, "nhwc", 32, 112, 112)),
          depthwise(laid_out(Type::uint8, "nhwc", 512, 14, 14)),
          depthwise(picture("RGB", 1920, 1080), "RGB"),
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
                          mean(picture("YUY2", 1920, 1080), "YUY2"),
                          arith(Op::sub, picture("GRAY16_LE", 1280, 1024), "hw", "GRAY16_LE"),
                          arith(Op::absdiff, picture("RGB", 1280, 720), "hwc", "RGB"),
                          arith(Op::greater, picture("GRAY8", 1917, 1079), "", "GRAY8"),
                          arith(Op::mul, picture("RGB", 1280, 720), "hw", "RGB"),
                          arith(Op::add, picture("BGRx", 1280, 720), "c", "BGRx"),
                          arith(Op::add, laid_out(Type::float32, "nchw", 3, 16, 16), "hwc"),
                          arith(Op::prelu, laid_out(Type::float32, "nchw", 64, 57, 57), "c"),
                          arith(Op::div, laid_out(Type::float16, "nhwc", 24, 99, 99), "hwc"),
                          arith(Op::pow, laid_out(Type::float32, "nhwc", 24, 99, 99), ""),
                          quantized(arith(Op::pow, picture("RGB", 1280, 720), "c", "RGB")),
                          quantized(arith(Op::mul, laid_out(Type::int8, "nhwc", 96, 56, 56), "c")),
                          depthwise(picture("GRAY8", 1917, 1079), "GRAY8"),
                          depthwise(picture("BGRx", 1280, 720), "BGRx"),
                          depthwise(laid_out(Type::int8, "nhwc", 96, 112, 112), "", 2),
                          depthwise(laid_out(Type::int8, "nchw", 32, 112, 112)),
                          depthwise(laid_out(Type::int8, "nchw", 512, 14, 14)),
                          depthwise(laid_out(Type::float32, "nhwc", 144, 56, 56))};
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
    if (random() % 4 == 0) {
      const Case work = arith(Op{static_cast<int>(random() % 16)}, input,
                              pick(std::array{"hwc", "hwc", "hw", "c", "w", ""}));
      cases.push_back(random() % 2 == 0 && is_integer(input.type) ? quantized(work) : work);
      cases.back().required_peer.clear();
      continue;
    }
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
    work.name =
        concat(kKindNames[static_cast<size_t>(work.kind)], " ", work.axes.value_or("groups"), ", ",
               name(input.type), " ", input.layout, input.shape);
    cases.push_back(to(work, any_type(), random() % 4 == 0 ? any_layout() : input.layout));
  }
  for (Case& work : std::span(cases).last(cases.size() / 4)) {
    work = padded(work, static_cast<int64_t>(1 + random() % 15));
  }
  return cases;
}

}  // namespace keel::bench
