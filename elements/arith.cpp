// keelarith: broadcast arithmetic of a stream with a parameter, or with a second stream.
//
//   v4l2src ! keelarith op=sub operand=dark.npy ! keelarith op=mul operand=gain.npy ! appsink
#include "keel/arith.hpp"

#include "elements/elements.hpp"

namespace keel::gst {
namespace {

/// After the first, these are Arith::Op.
constexpr std::array kOps = {"unset",     "add",     "sub",           "mul",  "div",       "min",
                             "max",       "absdiff", "squared-diff",  "pow",  "prelu",     "equal",
                             "not-equal", "greater", "greater-equal", "less", "less-equal"};
constexpr std::array kOverflows = {"saturate", "wrap"};

const Property kProperties[] = {
    {"op", Property::Choice{"GstKeelOp", kOps}, "The operation; it must be set"},
    {"operand", Property::Values{}, "Number, list or .npy file, in place of the operand pad"},
    {"operand-layout", Property::Text{}, "Names of the operand's axes (default: from caps)"},
    {"operand-scale", 1.0, "Scale of the operand (default: from caps)"},
    {"operand-zero-point", 0, "Zero point of the operand (default: from caps)"},
    {"overflow", Property::Choice{"GstKeelOverflow", kOverflows},
     "What integers do past their range"},
};

Arith::Options read_options(const Settings& settings) {
  const int op = settings.find<int>("op").value_or(0);
  if (op == 0)
    fail("op is not set; it must be add, sub, mul, div, min, max, absdiff, squared-diff, pow, ",
         "prelu, or a comparison such as greater");
  Arith::Options options{static_cast<Arith::Op>(op - 1)};
  settings.read("overflow", options.overflow);
  return options;
}

/// Calls body with the operand: a Source or an Arith::Constant.
template <class Body>
auto with_operand(const Context& context, const Body& body) {
  const auto& [settings, input, operand] = context;
  if (settings.has("operand") == (operand != nullptr)) {
    fail(operand != nullptr ? "there are two operands; give" : "there is no operand; give",
         " either the operand property, or a stream on the operand pad");
  }
  if (operand != nullptr) {
    if (input.order && operand->order && input.order != operand->order &&
        size_on(input.view, 'c') == 3 && size_on(operand->view, 'c') == 3) {
      fail("one stream is rgb and the other bgr; give both one channel-order, with keelnormalize");
    }
    return body(operand->source);
  }
  Arith::Constant constant{*settings.parameter("operand")};
  settings.read("operand-layout", constant.layout);
  settings.read("operand-scale", constant.quantization.scale);
  settings.read("operand-zero-point", constant.quantization.zero_point);
  return body(constant);
}

class ArithProcessor final : public Processor {
 public:
  explicit ArithProcessor(const Execution& execution) : operation_(execution) {}

  Operation& operation() override { return operation_; }

  [[nodiscard]] Proposal propose(const Context& context) const override {
    const Arith::Options options = read_options(context.settings);
    const View result = with_operand(context, [&](const auto& operand) {
      return Arith::result(options, context.input.source, operand);
    });
    return propose_as_input(context.input, result);
  }

  void reshape(const Context& context, const Output& output) override {
    with_operand(context, [&](const auto& operand) {
      operation_.reshape(read_options(context.settings), context.input.source, operand,
                         output.view);
    });
  }

 private:
  Arith operation_;
};

}  // namespace

const ElementKind kArith = {
    .name = "keelarith",
    .type_name = "GstKeelArith",
    .title = "Keel arithmetic",
    .description =
        "Combines frames or tensors with a parameter or a second stream, with broadcasting",
    .properties = kProperties,
    .keeps_size = true,
    .create = create<ArithProcessor>,
};

}  // namespace keel::gst
