#pragma once

#include "elements/negotiation.hpp"
#include "keel/normalize.hpp"

namespace keel::gst {

enum class Preset { none, imagenet, clip, unit, symmetric, contrast };

inline constexpr std::array kPresetNames = {"none", "imagenet", "clip",
                                            "unit", "signed",   "contrast"};
inline constexpr double kContrastSmoothing = 0.5;

/// The options that a preset sets, for the channels that the output has.
Normalize::Options preset_options(Preset preset, const Input& input, const Output& output);

}  // namespace keel::gst
