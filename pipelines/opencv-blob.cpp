// The library alone, in place of cv::dnn::blobFromImage.
#include <iostream>
#include <keel/keel.hpp>
#include <keel/opencv.hpp>

int main() try {
  const cv::Mat orange(720, 1280, CV_8UC3, cv::Scalar(0, 128, 255));
  const cv::Mat blob(std::vector{1, 3, 224, 224}, CV_32F);

  keel::Normalize normalize;
  normalize.reshape({.mean = {{0.485F, 0.456F, 0.406F}},
                     .std = {{0.229F, 0.224F, 0.225F}},
                     .unit_range = true,
                     .in_order = keel::ChannelOrder::bgr,
                     .geometry = {.fit = keel::Fit::crop}},
                    keel::view_of(orange), keel::view_of(blob, "nchw"));
  normalize.run(orange.data, blob.data);

  for (int channel = 0; channel < 3; ++channel) std::cout << *blob.ptr<float>(0, channel) << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return EXIT_FAILURE;
}
