#include "elements/normalize_options.hpp"

#include <algorithm>
#include <cmath>

#include "elements/presets.hpp"

namespace keel::gst {
namespace {

constexpr std::array kOrders = {"rgb", "bgr", "gray"};
constexpr std::array kFits = {"stretch", "letterbox", "crop"};
constexpr std::array kFilters = {"bilinear", "antialias", "bicubic", "area", "nearest"};

constexpr Property kProperties[] = {
    {"preset", Property::Choice{"GstKeelPreset", kPresetNames},
     "Usual values; properties that are set win"},
    {"mean", Property::Values{}, "Subtracted first: number, list, .npy file, or auto"},
    {"std", Property::Values{}, "Then divided by: number, list, .npy file, or auto"},
    {"axes", Property::Text{},
     "Axes of computed statistics: letters, indices or all (default: all but n and c)"},
    {"scale", Property::Control{1}, "Multiplies the normalized value"},
    {"shift", Property::Control{0}, "Added last"},
    {"epsilon", 0.0, "Added to a computed variance"},
    {"ddof", 0.0, "Subtracted from the count of a computed variance"},
    {"min-std", 0.0, "Lower limit of a computed std"},
    {"unit-range", false, "Divide integer input by its maximum first"},
    {"smoothing", 0.0, "Time constant of computed statistics, in seconds"},
    {"channel-order", Property::Choice{"GstKeelChannelOrder", kOrders}, "The output's channels"},
    {"out-width", 0, "Width to resize to; 0 is downstream's, or else the input's"},
    {"out-height", 0, "Height to resize to; 0 is downstream's, or else the input's"},
    {"fit", Property::Choice{"GstKeelFit", kFits}, "How another aspect ratio is met"},
    {"crop-fraction", 1.0, "With fit=crop, the central part that is kept"},
    {"filter", Property::Choice{"GstKeelFilter", kFilters}, "The resizing filter"},
    {"pad-value", Property::Values{},
     "Letterbox colour, as R,G,B in the input's range (default 0)"},
    {"roi", Property::Text{}, "Part of the input to use: x,y,w,h"},
    {"roi-meta", false, "Make one batch item of each region-of-interest meta"},
    {"roi-type", Property::Text{}, "Take only regions of this type"},
    {"max-batch", 0, "Most regions in one buffer; 0 is downstream's N, or else 16"},
    kPostMessages,
};

void read_statistics(const Settings& settings, Normalize::Options& options) {
  const auto is_auto = [&](const char* name) { return settings.find<std::string>(name) == "auto"; };
  if (settings.has("mean"))
    options.mean = is_auto("mean") ? std::nullopt : settings.parameter("mean");
  if (settings.has("std")) options.std = is_auto("std") ? std::nullopt : settings.parameter("std");
  if (settings.find<Preset>("preset").value_or(Preset::none) != Preset::none) return;
  if (options.mean && !settings.has("std")) options.std = 1.0F;
  if (options.std && !settings.has("mean")) options.mean = 0.0F;
}

void read_geometry(const Context& context, Geometry& geometry) {
  const auto& [settings, input, operand] = context;
  settings.read("fit", geometry.fit);
  settings.read("filter", geometry.filter);
  settings.read("crop-fraction", geometry.crop_fraction);
  geometry.roi = input.in_source(settings.rect("roi"));
  if (input.video)
    geometry.pixel_aspect = static_cast<double>(input.video->par_n) / input.video->par_d;
  geometry.pad_value = settings.parameter("pad-value").value_or(0.0F);
  if (input.order == ChannelOrder::bgr) std::ranges::reverse(geometry.pad_value.values);
}

void refuse_mix_ups(const Normalize::Options& options, const Context& context,
                    const Output& output) {
  const auto& [settings, input, operand] = context;
  if (options.mean) {
    const auto [lowest, highest] = std::ranges::minmax(options.mean->values);
    if (input.video && lowest > 0 && highest < 1 && !options.unit_range &&
        !settings.has("in-scale")) {
      fail("mean lies between 0 and 1 (", highest, "), but the video holds whole numbers; set ",
           "unit-range=true, or in-scale=1 if that is meant");
    }
    if (options.unit_range && highest > 1) {
      fail("mean holds ", highest, ", but unit-range puts the input between 0 and 1; divide mean ",
           "and std by the input's maximum, or set unit-range=false");
    }
  }
  if (options.unit_range || !options.std) {
    check_has_scale(output, settings.has("scale") || options.scale != 1,
                    options.unit_range ? "unit-range" : "a computed std", "scale");
  }
}

}  // namespace

std::span<const Property> normalize_properties() { return kProperties; }

double read_smoothing(const Settings& settings) {
  const bool contrast = settings.find<Preset>("preset") == Preset::contrast;
  const double seconds =
      settings.find<double>("smoothing").value_or(contrast ? kContrastSmoothing : 0);
  if (!std::isfinite(seconds) || seconds < 0)
    fail("smoothing is ", seconds, "; it must be 0 or more seconds");
  return seconds;
}

Normalize::Options read_normalize_options(const Context& context, const Output& output) {
  const auto& [settings, input, operand] = context;
  Normalize::Options options =
      preset_options(settings.find<Preset>("preset").value_or(Preset::none), input, output);
  read_statistics(settings, options);
  if (settings.has("axes")) options.axes = settings.find<std::string>("axes");
  settings.read("scale", options.scale);
  settings.read("shift", options.shift);
  settings.read("epsilon", options.epsilon);
  settings.read("ddof", options.ddof);
  settings.read("unit-range", options.unit_range);
  // A preset's floor counts levels of the input.
  if (options.unit_range && is_integer(input.view.type))
    options.min_std /= highest_value(input.view);
  settings.read("min-std", options.min_std);
  read_geometry(context, options.geometry);
  options.in_order = input.order.value_or(ChannelOrder::rgb);
  options.out_order = output.order.value_or(options.in_order);
  options.smooth = read_smoothing(settings) > 0;
  options.keep_statistics = context.posts_messages();
  refuse_mix_ups(options, context, output);
  return options;
}

}  // namespace keel::gst
