// keelnpyenc and keelnpydec: one tensor to one .npy file, and back.
//
//   v4l2src ! keelnormalize ! keelnpyenc ! multifilesink location=%05d.npy
//   filesrc location=features.npy ! keelnpydec in-layout=nchw ! keelmean ! appsink
#include <cmath>

#include "elements/elements.hpp"
#include "keel/arith.hpp"

namespace keel::gst {
namespace {

/// Keeps the values, in whatever type and layout are asked for.
class CopyProcessor final : public Processor {
 public:
  explicit CopyProcessor(const Execution& execution) : operation_(execution) {}

  Operation& operation() override { return operation_; }

  [[nodiscard]] Proposal propose(const Context& context) const override {
    return {.view = context.input.view, .order = context.input.order};
  }

  void reshape(const Context& context, const Output& output) override {
    // The greater of a value and the lowest there is keeps its bits, which no sum or product does.
    const View& view = context.input.view;
    const Arith::Constant lowest{
        is_integer(view.type) ? static_cast<float>(lowest_value(view)) : -INFINITY, "",
        view.quantization};
    operation_.reshape({Arith::Op::max}, context.input.source, lowest, output.view);
  }

 private:
  Arith operation_;
};

}  // namespace

const ElementKind kNpyEncoder = {
    .name = "keelnpyenc",
    .type_name = "GstKeelNpyEnc",
    .title = "Keel numpy encoder",
    .description = "Makes an .npy file of each tensor or frame",
    .writes_npy = true,
    .create = create<CopyProcessor>,
};

const ElementKind kNpyDecoder = {
    .name = "keelnpydec",
    .type_name = "GstKeelNpyDec",
    .title = "Keel numpy decoder",
    .description = "Makes a tensor of each .npy file",
    .reads_npy = true,
    .create = create<CopyProcessor>,
};

}  // namespace keel::gst
