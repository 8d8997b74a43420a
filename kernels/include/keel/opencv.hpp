// Views of OpenCV's matrices. libkeel does not link OpenCV; the program that includes this does.
#pragma once

#include <opencv2/core/mat.hpp>

#include "keel/message.hpp"
#include "keel/view.hpp"

namespace keel {

/// The view for `matrix.data`. A picture is "hwc", with its channels as they lie: for OpenCV's own
/// pictures, set Normalize::Options::in_order to bgr. A blob has no layout unless one is given.
inline View view_of(const cv::Mat& matrix, const std::string& layout = "") {
  if (matrix.empty()) fail("the cv::Mat is empty");
  View view{.shape = {matrix.size.p, matrix.size.p + matrix.dims}, .layout = layout};
  for (int axis = 0; axis < matrix.dims; ++axis)
    view.strides.push_back(static_cast<int64_t>(matrix.step[axis]));
  // clang-format off
  switch (matrix.depth()) {
    case CV_8U: view.type = Type::uint8; break;
    case CV_8S: view.type = Type::int8; break;
    case CV_16U: view.type = Type::uint16; break;
    case CV_16S: view.type = Type::int16; break;
    case CV_32S: view.type = Type::int32; break;
    case CV_16F: view.type = Type::float16; break;
    case CV_32F: view.type = Type::float32; break;
    default: fail("the cv::Mat has depth ", matrix.depth(), ", which Keel lacks; convert it to CV_32F");
  }
  // clang-format on
  const bool is_picture = matrix.dims == 2 && layout.empty();
  if (is_picture) view.layout = "hwc";
  if (matrix.channels() > 1 || view.layout.size() == view.shape.size() + 1) {
    view.shape.push_back(matrix.channels());
    view.strides.push_back(size_of(view.type));
  }
  return view;
}

}  // namespace keel
