#include "elements/presets.hpp"

#include <numeric>

namespace keel::gst {
namespace {

Parameter in_output_order(const std::array<float, 3>& rgb, const Output& output) {
  if (find_axis(output.view, 'c') && size_on(output.view, 'c') == 1) {
    return std::inner_product(rgb.begin(), rgb.end(), kGrayWeights.begin(), 0.0F);
  }
  if (output.order == ChannelOrder::bgr) return {rgb[2], rgb[1], rgb[0]};
  return {rgb[0], rgb[1], rgb[2]};
}

Normalize::Options contrast(const View& input) {
  std::string axes = input.layout;
  std::erase(axes, 'n');
  // Five standard deviations span the 256 levels; the floor keeps a flat scene's noise small.
  return {.axes = axes.empty() ? "all" : axes,
          .scale = 51,
          .shift = 128,
          .min_std = is_integer(input.type) ? 4 * input.quantization.scale : 0};
}

}  // namespace

Normalize::Options preset_options(Preset preset, const Input& input, const Output& output) {
  switch (preset) {
    case Preset::imagenet:
      return {.mean = in_output_order({0.485F, 0.456F, 0.406F}, output),
              .std = in_output_order({0.229F, 0.224F, 0.225F}, output),
              .unit_range = true};
    case Preset::clip:
      return {.mean = in_output_order({0.48145466F, 0.4578275F, 0.40821073F}, output),
              .std = in_output_order({0.26862954F, 0.26130258F, 0.27577711F}, output),
              .unit_range = true};
    case Preset::unit:
      return {.mean = 0.0F, .std = 1.0F, .unit_range = true};
    case Preset::symmetric:
      return {.mean = 0.5F, .std = 0.5F, .unit_range = true};
    case Preset::contrast:
      return contrast(input.view);
    case Preset::none:
      break;
  }
  return {};
}

}  // namespace keel::gst
