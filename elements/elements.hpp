#pragma once

#include "elements/processor.hpp"

namespace keel::gst {

extern const ElementKind kNormalize;
extern const ElementKind kGroupNorm;
extern const ElementKind kMean;

}  // namespace keel::gst
