// keelmean: the exact, once-rounded mean of a tensor, or the metering of a camera's frames.
//
//   v4l2src ! keelmean zones=4x3 passthrough=true ! autovideosink
#include "keel/mean.hpp"

#include <algorithm>

#include "elements/elements.hpp"

namespace keel::gst {
namespace {

const Property kProperties[] = {
    {"axes", Property::Text{},
     "Axes to average: letters, indices or all (default: all but n and c)"},
    {"keep-dims", true, "Keep the averaged axes, with size 1"},
    {"roi", Property::Text{}, "Part of the input to average: x,y,w,h"},
    {"zones", Property::Text{}, "Grid of means, columns by rows, such as 4x3"},
    {"passthrough", false, "Send the input on untouched, and post the means"},
    kPostMessages,
};

std::optional<Mean::Zones> read_zones(const Settings& settings) {
  const std::string text = settings.find<std::string>("zones").value_or("");
  if (text.empty()) return std::nullopt;
  std::string list = text;
  std::ranges::replace_if(list, [](char c) { return c == 'x' || c == 'X'; }, ',');
  const auto counts = parse_ints(list, 2);
  if (!counts) fail("zones is '", text, "'; it must be columns by rows, such as 4x3");
  return Mean::Zones{(*counts)[0], (*counts)[1]};
}

Mean::Options read_options(const Context& context) {
  return {.axes = context.settings.find<std::string>("axes"),
          .roi = context.input.in_source(context.settings.rect("roi")),
          .zones = read_zones(context.settings),
          .keep_statistics = context.posts_messages()};
}

void drop_averaged_axes(const Mean::Options& options, View& view) {
  std::vector<size_t> axes = reduced_axes(options.axes, view);
  std::ranges::reverse(axes);
  for (const size_t axis : axes) {
    if (options.zones && (view.layout[axis] == 'h' || view.layout[axis] == 'w')) continue;
    view.shape.erase(view.shape.begin() + static_cast<ptrdiff_t>(axis));
    if (!view.layout.empty()) view.layout.erase(axis, 1);
  }
  if (view.shape.empty()) view.shape = {1};
}

class MeanProcessor final : public Processor {
 public:
  explicit MeanProcessor(const Execution& execution) : operation_(execution) {}

  Operation& operation() override { return operation_; }

  [[nodiscard]] Proposal propose(const Context& context) const override {
    const Mean::Options options = read_options(context);
    View view = context.input.view;
    view.shape = Mean::result_shape(options, context.input.source);
    if (!context.settings.find<bool>("keep-dims").value_or(true)) drop_averaged_axes(options, view);
    return {.view = view, .order = context.input.order};
  }

  void reshape(const Context& context, const Output& output) override {
    operation_.reshape(read_options(context), context.input.source, output.view);
  }

  [[nodiscard]] std::vector<GeometryItem> geometry(const Context& context,
                                                   const Output& output) const override {
    return plain_geometry(context.input, context.settings.rect("roi"), output);
  }

 private:
  Mean operation_;
};

}  // namespace

const ElementKind kMean = {
    .name = "keelmean",
    .type_name = "GstKeelMean",
    .title = "Keel mean",
    .description = "Averages axes or zones, with exact sums and one rounding",
    .properties = kProperties,
    .takes_yuv = true,
    .passes_through = true,
    .create = create<MeanProcessor>,
};

}  // namespace keel::gst
