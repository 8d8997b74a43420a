#pragma once

#include "elements/processor.hpp"

namespace keel::gst {

extern const ElementKind kNormalize;
extern const ElementKind kGroupNorm;
extern const ElementKind kMean;
extern const ElementKind kArith;
extern const ElementKind kDepthwise;
extern const ElementKind kNpyEncoder;
extern const ElementKind kNpyDecoder;

}  // namespace keel::gst
