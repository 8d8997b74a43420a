#pragma once

#include "elements/processor.hpp"
#include "keel/normalize.hpp"

namespace keel::gst {

std::span<const Property> normalize_properties();

/// The preset's options, overridden by the properties that are set. Refuses the usual mix-ups.
Normalize::Options read_normalize_options(const Context& context, const Output& output);

/// The time constant of computed statistics, in seconds.
double read_smoothing(const Settings& settings);

}  // namespace keel::gst
