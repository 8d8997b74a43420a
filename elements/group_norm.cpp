// keelgroupnorm: group normalization, with an activation and quantization in the same pass.
//
//   appsrc ! keelgroupnorm in-layout=nchw groups=32 gamma=g.npy beta=b.npy activation=silu !
//   appsink
#include "keel/group_norm.hpp"

#include "elements/elements.hpp"

namespace keel::gst {
namespace {

constexpr std::array kActivations = {"none", "relu", "silu", "gelu"};

const Property kProperties[] = {
    {"groups", 1, "Groups of channels; 0 is one for each channel"},
    {"epsilon", GroupNorm::Options{}.epsilon, "Added to each variance"},
    {"gamma", Property::Values{}, "Gain of each channel: number, list or .npy file (default 1)"},
    {"beta", Property::Values{}, "Bias of each channel: number, list or .npy file (default 0)"},
    {"mean", Property::Values{}, "Supplied means, NxG or G; needs variance too"},
    {"variance", Property::Values{}, "Supplied variances, NxG or G; needs mean too"},
    {"activation", Property::Choice{"GstKeelActivation", kActivations}, "Applied last"},
    kPostMessages,
};

class GroupNormProcessor final : public Processor {
 public:
  explicit GroupNormProcessor(const Execution& execution) : operation_(execution) {}

  Operation& operation() override { return operation_; }

  [[nodiscard]] Proposal propose(const Context& context) const override {
    return propose_floats(context.input);
  }

  void reshape(const Context& context, const Output& output) override {
    const Settings& settings = context.settings;
    GroupNorm::Options options{.groups = settings.find<int>("groups").value_or(1),
                               .gamma = settings.parameter("gamma").value_or(1.0F),
                               .beta = settings.parameter("beta").value_or(0.0F),
                               .mean = settings.parameter("mean"),
                               .variance = settings.parameter("variance"),
                               .keep_statistics = context.posts_messages()};
    settings.read("epsilon", options.epsilon);
    settings.read("activation", options.activation);
    if (!options.variance)
      check_has_scale(output, settings.has("gamma"), "a computed variance", "gamma");
    operation_.reshape(options, context.input.source, output.view);
  }

 private:
  GroupNorm operation_;
};

}  // namespace

const ElementKind kGroupNorm = {
    .name = "keelgroupnorm",
    .type_name = "GstKeelGroupNorm",
    .title = "Keel group norm",
    .description = "Normalizes groups of channels, with an activation and quantization",
    .properties = kProperties,
    .keeps_size = true,
    .create = create<GroupNormProcessor>,
};

}  // namespace keel::gst
