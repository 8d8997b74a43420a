// The float64 reference for cropping, resizing and converting pictures.
#pragma once

#include "support/reference.hpp"

namespace keel::test {

/// One matrix for each channel.
using Picture = std::vector<cv::Mat_<double>>;

Picture split_channels(const Values& hwc, int height, int width);
/// In the order c, h, w.
Values join_channels(const Picture& picture);

cv::Rect to_cv(const Rect& rect);

Picture resized(const Picture& picture, const Rect& region, cv::Size size, Filter filter);

/// Resamples Y, U and V each at its own siting, then applies the matrix and the clamp.
Picture resized_yuv(const Picture& planes, const Yuv& yuv, const Rect& region, cv::Size size,
                    Filter filter);
Picture to_rgb(const Picture& planes, const Yuv& yuv);

}  // namespace keel::test
