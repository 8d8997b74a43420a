#include "cpu/bands.hpp"

namespace keel::cpu {
namespace {

class Gatherer final : public Bands {
 public:
  Gatherer(const Kernels& kernels, const Image& image, int workers)
      : kernels_(kernels), image_(image), channels_(count_channels(image)) {
    constexpr int64_t kBandBytes = 128 << 10;
    const Rect& area = image.placements.front().source;
    type = image.planes.front().view.type;
    row_stride = area.width * size_of(type);
    most_rows = std::clamp<int64_t>(kBandBytes / (row_stride * channels_), 1, area.height);
    channel_stride = channels_ == 1 ? 0 : round_up(most_rows * row_stride, kCacheLine);
    bands_ = {workers, channels_ * round_up(most_rows * row_stride, kCacheLine)};
  }

  const std::byte* make(const BandRequest& request) override {
    const Rect& area = image_.placements.front().source;
    const int64_t size = size_of(type);
    int64_t channel = 0;
    for (size_t plane = 0; plane < image_.planes.size(); ++plane) {
      const Dims& strides = image_.planes[plane].view.strides;
      const std::byte* from = item_start(image_, plane, request) + area.x * strides[image_.w] +
                              (area.y + request.first_row) * strides[image_.h];
      for (int64_t own = 0; own < image_.planes[plane].channels; ++own, ++channel) {
        std::byte* to = bands_[request.worker] +
                        (image_.reversed ? channels_ - 1 - channel : channel) * channel_stride;
        kernels_.copy[size - 1](
            {from + own * strides[image_.c], strides[image_.w], strides[image_.h]},
            {to, size, row_stride}, request.rows, area.width);
        if (image_.swap_bytes) kernels_.swap_bytes(to, request.rows * area.width);
      }
    }
    return bands_[request.worker];
  }

 private:
  const Kernels& kernels_;
  const Image& image_;
  int64_t channels_;
  Slots<std::byte> bands_;
};

}  // namespace

std::unique_ptr<Bands> make_gatherer(const Kernels& kernels, const Image& image, int workers) {
  return std::make_unique<Gatherer>(kernels, image, workers);
}

}  // namespace keel::cpu
