#include "elements/processor.hpp"

namespace keel::gst {

std::vector<GeometryItem> Processor::geometry(const Context& context, const Output& output) const {
  return plain_geometry(context.input, std::nullopt, output);
}

std::vector<GeometryItem> plain_geometry(const Input& input, const std::optional<Rect>& region,
                                         const Output& output) {
  const auto frame = [](const View& view) {
    return Rect{0, 0, size_on(view, 'w'), size_on(view, 'h')};
  };
  const Rect picture = frame(input.view);
  return {{{intersect(region.value_or(picture), picture), frame(output.view)}}};
}

void check_has_scale(const Output& output, bool has_gain, std::string_view cause,
                     std::string_view gain) {
  if (!is_integer(output.view.type) || output.has_scale || has_gain) return;
  fail(
      "the output is ", name(output.view.type), " with no scale, and after ", cause,
      " every value would round to about 0; set out-scale (and out-zero-point) to the model's, or ",
      gain);
}

}  // namespace keel::gst
