// keeldepthwise: a quantized 3×3 filter of each channel.
//
//   v4l2src ! keeldepthwise weights=-1,0,1,-2,0,2,-1,0,1 border=replicate activation=abs ! ...
#include "keel/depthwise.hpp"

#include "elements/elements.hpp"

namespace keel::gst {
namespace {

constexpr std::array kBorders = {"zero", "replicate"};
constexpr std::array kActivations = {"none", "relu", "relu6", "abs"};

const Property kProperties[] = {
    {"weights", Property::Values{}, "9 numbers, or an .npy file shaped (C*m,1,3,3) or (1,3,3,C*m)"},
    {"weight-scale", Property::Values{}, "One, or one for each output channel (default 1)"},
    {"weight-zero-point", 0, "Subtracted from each weight"},
    {"bias", Property::Values{},
     "For integer input, in units of in-scale times weight-scale (default 0)"},
    {"stride", Property::Text{}, "One number, or h,w (default 1)"},
    {"dilation", Property::Text{}, "One number, or h,w (default 1)"},
    {"padding", Property::Text{}, "same, valid or top,left,bottom,right (default same)"},
    {"border", Property::Choice{"GstKeelBorder", kBorders}, "What taps outside the image read"},
    {"activation", Property::Choice{"GstKeelDepthwiseActivation", kActivations}, "Applied last"},
};

Depthwise::Steps read_steps(const Settings& settings, const char* property) {
  const std::string text = settings.find<std::string>(property).value_or("1");
  auto steps = parse_ints(text, 1);
  if (!steps) steps = parse_ints(text, 2);
  if (!steps) fail(property, " is '", text, "'; it must be one whole number, or two as h,w");
  return {steps->front(), steps->back()};
}

std::optional<Depthwise::Padding> read_padding(const Settings& settings) {
  const std::string text = settings.find<std::string>("padding").value_or("same");
  if (g_ascii_strcasecmp(text.c_str(), "same") == 0) return std::nullopt;
  if (g_ascii_strcasecmp(text.c_str(), "valid") == 0) return Depthwise::Padding{};
  const auto sides = parse_ints(text, 4);
  if (!sides) fail("padding is '", text, "'; it must be same, valid, or top,left,bottom,right");
  return Depthwise::Padding{(*sides)[0], (*sides)[1], (*sides)[2], (*sides)[3]};
}

Depthwise::Options read_options(const Settings& settings) {
  if (!settings.has("weights")) fail("weights is not set; give 9 numbers, or an .npy file");
  Depthwise::Options options{.weights = *settings.parameter("weights"),
                             .weight_scale = settings.parameter("weight-scale").value_or(1.0F),
                             .bias = settings.parameter("bias").value_or(0.0F),
                             .stride = read_steps(settings, "stride"),
                             .dilation = read_steps(settings, "dilation"),
                             .padding = read_padding(settings)};
  settings.read("weight-zero-point", options.weight_zero_point);
  settings.read("border", options.border);
  settings.read("activation", options.activation);
  return options;
}

class DepthwiseProcessor final : public Processor {
 public:
  explicit DepthwiseProcessor(const Execution& execution) : operation_(execution) {}

  Operation& operation() override { return operation_; }

  [[nodiscard]] Proposal propose(const Context& context) const override {
    View result = context.input.view;
    result.shape = Depthwise::result_shape(read_options(context.settings), context.input.source);
    return propose_as_input(context.input, result);
  }

  void reshape(const Context& context, const Output& output) override {
    const Depthwise::Options options = read_options(context.settings);
    const bool from_model =
        options.weights.shape.size() > 1 && context.settings.has("weight-scale");
    if (from_model && is_integer(output.view.type) && !output.has_scale) {
      fail("a weights file with weight-scale is a model's layer, whose ", name(output.view.type),
           " output has a scale of its own; set out-scale (and out-zero-point) to it");
    }
    operation_.reshape(options, context.input.source, output.view);
  }

 private:
  Depthwise operation_;
};

}  // namespace

const ElementKind kDepthwise = {
    .name = "keeldepthwise",
    .type_name = "GstKeelDepthwise",
    .title = "Keel depthwise filter",
    .description = "Filters each channel of frames or feature maps with 3x3 quantized weights",
    .properties = kProperties,
    .create = create<DepthwiseProcessor>,
};

}  // namespace keel::gst
