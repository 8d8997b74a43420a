#include "core/colour.hpp"
#include "cpu/bands.hpp"
#include "cpu/resizer.hpp"

namespace keel::cpu {
namespace {

/// Channels of a plane that share their resizers, one for each placement.
struct Part {
  size_t plane;
  int64_t first_channel;
  /// The channels of a plane that is not interleaved are resized one by one.
  int64_t calls;
  std::vector<Resizer> resizers;
};

Mix to_mix(const ColourMatrix& matrix) {
  Mix mix{.rows = {}, .lowest = 0, .highest = static_cast<float>(matrix.highest)};
  for (size_t row = 0; row < 3; ++row) std::ranges::copy(matrix.rows[row], mix.rows[row]);
  return mix;
}

class Sampler final : public Bands {
 public:
  Sampler(const Kernels& kernels, const Image& image, int workers)
      : kernels_(kernels), image_(image), channels_(count_channels(image)) {
    int64_t first_channel = 0;
    for (size_t plane = 0; plane < image.planes.size(); ++plane) {
      parts_.push_back(plan_part(plane, first_channel));
      first_channel += image.planes[plane].channels;
    }
    if (image.yuv) to_rgb_ = to_mix(yuv_to_rgb(*image.yuv, image.planes.front().view.type));

    int64_t scratch_bytes = 0;
    for (const Part& part : parts_) {
      for (const Resizer& resizer : part.resizers) {
        scratch_bytes = std::max(scratch_bytes, resizer.scratch_bytes());
      }
    }
    int64_t width = 0;
    for (const Placement& placement : image.placements)
      width = std::max(width, placement.target.width);
    constexpr int64_t kBandFloats = 4096;
    row_floats_ = round_up(width, 16);
    most_rows = scratch_bytes > 0 ? Resizer::kBandRows
                                  : std::max<int64_t>(1, kBandFloats / (row_floats_ * channels_));
    plane_floats_ = most_rows * row_floats_;
    row_stride = row_floats_ * int64_t{sizeof(float)};
    channel_stride = channels_ == 1 || image.gray_weights ? 0 : most_rows * row_stride;
    bands_ = {workers, channels_ * plane_floats_};
    scratch_ = {workers, scratch_bytes};
  }

  const std::byte* make(const BandRequest& request) override {
    float* band = bands_[request.worker];
    const int64_t next_plane = image_.reversed ? -plane_floats_ : plane_floats_;
    float* first_plane = image_.reversed ? band + (channels_ - 1) * plane_floats_ : band;
    for (const Part& part : parts_) {
      const int64_t channel_bytes = image_.planes[part.plane].view.strides[image_.c];
      for (int64_t call = 0; call < part.calls; ++call) {
        part.resizers[request.placement].run(
            item_start(image_, part.plane, request) + call * channel_bytes, request.first_row,
            request.rows,
            {first_plane + (part.first_channel + call) * next_plane, row_floats_, next_plane},
            scratch_[request.worker]);
      }
    }
    const int64_t width = image_.placements[request.placement].target.width;
    for (int64_t row = 0; row < request.rows && (to_rgb_ || image_.gray_weights); ++row) {
      convert_colour(first_plane + row * row_floats_, next_plane, width);
    }
    return as_bytes(band);
  }

 private:
  [[nodiscard]] Part plan_part(size_t plane, int64_t first_channel) const {
    const auto& [view, channels] = image_.planes[plane];
    PixelFormat format{view.type,
                       channels,
                       view.strides[image_.c],
                       view.strides[image_.w],
                       view.strides[image_.h],
                       image_.swap_bytes};
    if (!is_interleaved(format)) format.channels = 1;
    Part part{plane, first_channel, channels / format.channels, {}};
    const bool chroma = image_.yuv && plane > 0;
    const Yuv yuv = chroma ? *image_.yuv : Yuv{.subsample_x = 1, .subsample_y = 1};
    for (const auto& [source, target] : image_.placements) {
      part.resizers.emplace_back(kernels_, format,
                                 Stretch{source.x, source.width, target.width, image_.filter,
                                         chroma, yuv.subsample_x, yuv.cosited_x},
                                 Stretch{source.y, source.height, target.height, image_.filter,
                                         chroma, yuv.subsample_y, yuv.cosited_y});
    }
    return part;
  }

  void convert_colour(float* first, int64_t next_plane, int64_t width) const {
    const std::array planes{first, first + next_plane, first + 2 * next_plane};
    if (to_rgb_) kernels_.mix(*to_rgb_, planes.data(), planes.data(), width);
    if (const auto& weights = image_.gray_weights) {
      const std::array<float*, 3> gray{first};
      kernels_.mix({{{(*weights)[0], (*weights)[1], (*weights)[2]}}, 0, 0}, planes.data(),
                   gray.data(), width);
    }
  }

  const Kernels& kernels_;
  const Image& image_;
  int64_t channels_;
  std::vector<Part> parts_;
  std::optional<Mix> to_rgb_;
  int64_t row_floats_ = 0;
  int64_t plane_floats_ = 0;
  Slots<float> bands_;
  Slots<std::byte> scratch_;
};

}  // namespace

std::unique_ptr<Bands> make_sampler(const Kernels& kernels, const Image& image, int workers) {
  return std::make_unique<Sampler>(kernels, image, workers);
}

}  // namespace keel::cpu
