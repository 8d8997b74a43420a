#pragma once

#include <opencv2/core.hpp>

#include "contenders.hpp"

namespace keel::bench {

/// OpenCV's fastest way from packed pixels to normalized planes, with any letterbox around them.
class PlaneWriter {
 public:
  explicit PlaneWriter(const Stage& stage);

  /// The size of the picture in the output.
  [[nodiscard]] cv::Size size() const { return picture_.size(); }

  /// Three channels are R, G, B, and four are B, G, R, A.
  void write(const cv::Mat& pixels);

 private:
  bool computed_;
  cv::Rect picture_;
  std::array<cv::Mat, 4> bytes_;
  std::array<cv::Mat, 3> planes_;
};

}  // namespace keel::bench
