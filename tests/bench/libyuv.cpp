// libyuv scales and converts, and OpenCV then normalizes.
#include <libyuv.h>

#include "opencv.hpp"

namespace keel::bench {
namespace {

using libyuv::kFilterBilinear;

class Scaler {
 public:
  Scaler(const Stage& stage, int channels)
      : format_(stage.work.format),
        in_(stage.input.as()),
        from_(stage.work.width(), stage.work.height()),
        writer_(stage),
        to_(writer_.size()),
        unpacked_(from_, CV_8UC4),
        small_(to_, CV_8UC3),
        pixels_(to_, CV_8UC(channels)) {}

  void operator()() {
    if (format_ == "RGB") {
      scale_rgb();
    } else if (format_ == "I420") {
      scale_i420();
    } else if (format_ == "NV12") {
      scale_nv12(in_);
    } else {
      libyuv::YUY2ToNV12(in_, 2 * from_.width, unpacked_.data, from_.width,
                         unpacked_.data + from_.area(), from_.width, from_.width, from_.height);
      scale_nv12(unpacked_.data);
    }
    writer_.write(pixels_);
  }

 private:
  [[nodiscard]] int stride() const { return static_cast<int>(pixels_.step); }

  void scale_rgb() {
    libyuv::RAWToARGB(in_, 3 * from_.width, unpacked_.data, 4 * from_.width, from_.width,
                      from_.height);
    libyuv::ARGBScale(unpacked_.data, 4 * from_.width, from_.width, from_.height, pixels_.data,
                      stride(), to_.width, to_.height, kFilterBilinear);
  }

  void scale_nv12(const uint8_t* in) {
    uint8_t* uv = small_.data + to_.area();
    libyuv::NV12Scale(in, from_.width, in + from_.area(), from_.width, from_.width, from_.height,
                      small_.data, to_.width, uv, to_.width, to_.width, to_.height,
                      kFilterBilinear);
    const auto convert = pixels_.channels() == 3 ? libyuv::NV12ToRAW : libyuv::NV12ToARGB;
    convert(small_.data, to_.width, uv, to_.width, pixels_.data, stride(), to_.width, to_.height);
  }

  void scale_i420() {
    uint8_t* u = small_.data + to_.area();
    uint8_t* v = u + to_.area() / 4;
    libyuv::I420Scale(in_, from_.width, in_ + from_.area(), from_.width / 2,
                      in_ + from_.area() * 5 / 4, from_.width / 2, from_.width, from_.height,
                      small_.data, to_.width, u, to_.width / 2, v, to_.width / 2, to_.width,
                      to_.height, kFilterBilinear);
    const auto convert = pixels_.channels() == 3 ? libyuv::I420ToRAW : libyuv::I420ToARGB;
    convert(small_.data, to_.width, u, to_.width / 2, v, to_.width / 2, pixels_.data, stride(),
            to_.width, to_.height);
  }

  std::string format_;
  const uint8_t* in_;
  cv::Size from_;
  PlaneWriter writer_;
  cv::Size to_;
  cv::Mat unpacked_;
  cv::Mat small_;
  cv::Mat pixels_;
};

}  // namespace

void add_libyuv(const Stage& stage, Contenders& contenders) {
  if (!stage.work.resizes()) return;
  contenders.push_back({"libyuv", Scaler(stage, 4)});
  if (stage.work.format != "RGB") contenders.push_back({"libyuv", Scaler(stage, 3)});
}

}  // namespace keel::bench
