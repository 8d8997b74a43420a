// Each element, with properties that make it run on any picture, and what it then makes.
#pragma once

#include "elements/harness.hpp"

namespace keel::test {

using Elements = std::vector<std::string>;

inline const Elements kMakesCaps = {"keelnormalize", "keelgroupnorm", "keelmean",
                                    "keelarith op=min operand=100",
                                    "keeldepthwise weights=0,0,0,0,0,1,0,0,0 border=replicate"};

inline Elements with(Elements elements, const char* another) {
  elements.emplace_back(another);
  return elements;
}

inline const Elements kTakesFrames = with(kMakesCaps, "keelnpyenc");
inline const Elements kAll = with(kTakesFrames, "keelnpydec in-layout=nhwc");

inline const std::string kNoVideo = "other/tensors; application/x-npy";
inline const std::vector<std::string> kRgbFormats = {
    "RGB",  "BGR",  "RGBx", "BGRx", "xRGB", "xBGR",  "RGBA",      "BGRA",
    "ARGB", "ABGR", "RGBP", "BGRP", "GBR",  "GRAY8", "GRAY16_LE", "GRAY16_BE"};

void for_elements(const Elements& elements, const std::function<void(const std::string&)>& body);

bool takes(const std::string& element, Type type);
bool has_statistics(const std::string& element);

/// In the order c, h, w.
Values expected_of(const std::string& element, const Picture& picture);

}  // namespace keel::test
