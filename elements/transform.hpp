#pragma once

#include "elements/processor.hpp"

namespace keel::gst {

/// Registers an element with one input and one output. `kind` must live as long as the process.
bool register_transform(GstPlugin* plugin, const ElementKind& kind);

}  // namespace keel::gst
