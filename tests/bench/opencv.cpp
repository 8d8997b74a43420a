#include "opencv.hpp"

#include <opencv2/imgproc.hpp>

namespace keel::bench {

PlaneWriter::PlaneWriter(const Stage& stage) : computed_(stage.work.computed) {
  const Case& work = stage.work;
  const auto width = static_cast<int>(size_on(work.output, 'w'));
  const auto height = static_cast<int>(size_on(work.output, 'h'));
  const int rows = work.fit == Fit::letterbox ? width * work.height() / work.width() : height;
  picture_ = {0, (height - rows) / 2, width, rows};
  for (ptrdiff_t channel = 0; channel < 3; ++channel) {
    planes_[channel] =
        cv::Mat(height, width, CV_32F, stage.output.as<float>() + channel * width * height);
  }
}

void PlaneWriter::write(const cv::Mat& pixels) {
  cv::split(pixels, bytes_.data());
  for (int channel = 0; channel < 3; ++channel) {
    const cv::Mat& bytes = bytes_[pixels.channels() == 4 ? 2 - channel : channel];
    cv::Scalar mean(255 * kImagenetMean[channel]);
    cv::Scalar std(255 * kImagenetStd[channel]);
    if (computed_) cv::meanStdDev(bytes, mean, std);
    cv::Mat& plane = planes_[channel];
    const auto pad = static_cast<float>((kPadValue - mean[0]) / std[0]);
    std::fill(plane.ptr<float>(), plane.ptr<float>(picture_.y), pad);
    bytes.convertTo(plane(picture_), CV_32F, 1 / std[0], -mean[0] / std[0]);
    std::fill(plane.ptr<float>() + picture_.br().y * plane.step1(),
              plane.ptr<float>() + plane.total(), pad);
  }
}

void add_opencv(const Stage& stage, Contenders& contenders) {
  cv::setNumThreads(stage.execution.threads);
  const Case& work = stage.work;
  const cv::Size size(work.width(), work.height());
  if (work.kind == Kind::mean && work.format == "RGB") {
    contenders.push_back({"OpenCV", [=, pixels = cv::Mat(size, CV_8UC3, stage.input.as())] {
                            const cv::Scalar mean = cv::mean(pixels);
                            for (int c = 0; c < 3; ++c)
                              stage.output.as()[c] = cv::saturate_cast<uint8_t>(mean[c]);
                          }});
  }
  const int channels = static_cast<int>(size_on(work.input, 'c'));
  const auto matrix = [&](const Memory& memory) {
    return cv::Mat(size, CV_8UC(channels), memory.as());
  };
  if (work.kind == Kind::arith && work.operand.shape == work.input.shape) {
    const double out = work.output.quantization.scale;
    const double first = work.input.quantization.scale / out;
    const double second = -work.operand.quantization.scale / out;
    const double bias = work.output.quantization.zero_point -
                        first * work.input.quantization.zero_point -
                        second * work.operand.quantization.zero_point;
    contenders.push_back({"OpenCV", [=, x = matrix(stage.input), y = matrix(stage.operand),
                                     sum = matrix(stage.output)] {
                            cv::addWeighted(x, first, y, second, bias, sum);
                          }});
  }
  if (work.kind == Kind::depthwise) {
    const cv::Mat kernel = cv::Mat_<float>(cv::Mat(kWeights).reshape(1, 3)) * kWeightScale;
    contenders.push_back({"OpenCV", [=, x = matrix(stage.input), y = matrix(stage.output)] {
                            cv::filter2D(x, y, CV_8U, kernel, {-1, -1}, 0, cv::BORDER_CONSTANT);
                          }});
  }
  if (work.kind != Kind::normalize) return;

  cv::Mat frame(size, CV_8UC3, stage.input.as());
  std::optional<int> conversion;
  if (work.format == "YUY2") {
    frame = cv::Mat(size, CV_8UC2, stage.input.as());
    conversion = cv::COLOR_YUV2RGB_YUY2;
  } else if (work.format != "RGB") {
    frame = cv::Mat(size.height * 3 / 2, size.width, CV_8U, stage.input.as());
    conversion = work.format == "NV12" ? cv::COLOR_YUV2RGB_NV12 : cv::COLOR_YUV2RGB_I420;
  }
  contenders.push_back(
      {"OpenCV", [=, writer = PlaneWriter(stage), rgb = cv::Mat(), small = cv::Mat()]() mutable {
         if (conversion) cv::cvtColor(frame, rgb, *conversion);
         const cv::Mat& pixels = conversion ? rgb : frame;
         if (writer.size() == size) return writer.write(pixels);
         cv::resize(pixels, small, writer.size());
         writer.write(small);
       }});
}

}  // namespace keel::bench
