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

class Sampler final : public Bands {
 public:
  Sampler(const Kernels& kernels, const Image& image, int workers)
      : kernels_(kernels), image_(image), channels_(count_channels(image)) {
    int64_t first_channel = 0;
    for (size_t plane = 0; plane < image.planes.size(); ++plane) {
      parts_.push_back(plan_part(plane, first_channel));
      first_channel += image.planes[plane].channels;
    }
    if (image.yuv) plan_yuv(*image.yuv);

    int64_t scratch_bytes = 0;
    for (const Part& part : parts_) {
      for (const Resizer& resizer : part.resizers) {
        scratch_bytes = std::max(scratch_bytes, resizer.scratch_bytes());
      }
    }
    int64_t width = 0;
    int64_t height = 0;
    for (const Placement& placement : image.placements) {
      width = std::max(width, placement.target.width);
      height = std::max(height, placement.target.height);
    }
    constexpr int64_t kBandBytes = 32 << 10;
    row_stride = round_up(width * int64_t{sizeof(float)}, kCacheLine);
    most_rows = scratch_bytes > 0 ? Resizer::kBandRows
                                  : std::max<int64_t>(1, kBandBytes / (row_stride * channels_));
    most_rows = std::min(most_rows, height);
    channel_stride = channels_ == 1 || image.gray_weights ? 0 : most_rows * row_stride;
    writes = channel_stride != 0 && (to_rgb_ || scratch_bytes == 0);
    const bool in_one_kernel = to_rgb_ ? !std::ranges::contains(fused_, false)
                                       : parts_.size() == 1 && parts_[0].calls == 1;
    writes_bytes = writes && channels_ == 3 && in_one_kernel;
    bands_ = {workers, channels_ * most_rows * row_stride};
    scratch_ = {workers, scratch_bytes};
  }

  const std::byte* make(const BandRequest& request) override {
    const FloatPlanes band = in_source_order(band_of(request));
    to_rgb_ ? convert(request, band) : resize(request, band);
    if (const auto& weights = image_.gray_weights) {
      MixRow gray{{(*weights)[0], (*weights)[1], (*weights)[2]}, 0, 0, band.data};
      mix(request, band, {&gray, 1}, row_stride);
    }
    return bands_[request.worker];
  }

  void write(const BandRequest& request, const FloatPlanes& output) override {
    to_rgb_ ? convert(request, in_source_order(output)) : resize(request, in_source_order(output));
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
    for (const Placement& placement : image_.placements) {
      const auto [across, down] = stretches_of(image_, plane, placement);
      part.resizers.emplace_back(kernels_, format, across, down);
    }
    return part;
  }

  void plan_yuv(const Yuv& yuv) {
    to_rgb_ = yuv_to_rgb(yuv, image_.planes.front().view.type);
    const Dims& u = image_.planes[1].view.strides;
    const Dims& v = image_.planes.back().view.strides;
    const bool alike =
        parts_[1].calls == 1 && u[image_.h] == v[image_.h] && u[image_.w] == v[image_.w];
    for (size_t placement = 0; placement < image_.placements.size(); ++placement) {
      fused_.push_back(
          alike && Resizer::pair_up(parts_[0].resizers[placement], parts_[1].resizers[placement]));
    }
  }

  [[nodiscard]] FloatPlanes band_of(const BandRequest& request) const {
    return {bands_[request.worker], row_stride, most_rows * row_stride};
  }

  [[nodiscard]] FloatPlanes in_source_order(const FloatPlanes& planes) const {
    if (!image_.reversed) return planes;
    FloatPlanes reversed = planes.from(channels_ - 1);
    reversed.channel_stride *= -1;
    reversed.coefficient_stride *= -1;
    return reversed;
  }

  void resize(const BandRequest& request, const FloatPlanes& to) const {
    for (const Part& part : parts_) {
      const int64_t channel_bytes = image_.planes[part.plane].view.strides[image_.c];
      for (int64_t call = 0; call < part.calls; ++call) {
        part.resizers[request.placement].run(
            item_start(image_, part.plane, request) + call * channel_bytes, request.first_row,
            request.rows, to.from(part.first_channel + call), scratch_[request.worker]);
      }
    }
  }

  /// Resizes YUV and converts it: in one kernel if it can, or else through the worker's band.
  void convert(const BandRequest& request, const FloatPlanes& to) const {
    std::array<MixRow, 3> rows = matrix_for(to);
    if (fused_[request.placement]) {
      const auto pairs = [&](size_t plane) {
        return parts_[plane].resizers[request.placement].pairs(item_start(image_, plane, request),
                                                               request.first_row, request.rows, to);
      };
      PairRows chroma = pairs(1);
      chroma.plane_gap =
          item_start(image_, parts_.size() - 1, request) - item_start(image_, 1, request);
      return kernels_.blend_yuv(pairs(0), chroma, rows.data());
    }
    const FloatPlanes band = in_source_order(band_of(request));
    BandRequest part = request;
    for (int64_t row = 0; row < request.rows; row += most_rows) {
      part.first_row = request.first_row + row;
      part.rows = std::min(most_rows, request.rows - row);
      resize(part, band);
      mix(part, band, rows, to.row_stride);
    }
  }

  /// Any coefficients go into the matrix and the limits of its clamp.
  [[nodiscard]] std::array<MixRow, 3> matrix_for(const FloatPlanes& to) const {
    std::array<MixRow, 3> rows{};
    for (int channel = 0; channel < 3; ++channel) {
      const auto [gain, bias] = to.line(channel);
      MixRow& row = rows[channel];
      std::ranges::transform(to_rgb_->rows[channel], row.weights,
                             [factor = gain](double weight) { return weight * factor; });
      row.weights[3] += bias;
      const float white = static_cast<float>(to_rgb_->highest) * gain + bias;
      row.lowest = std::min(bias, white);
      row.highest = std::max(bias, white);
      row.out = to.from(channel).data;
    }
    return rows;
  }

  /// Leaves the rows' outputs after what it wrote.
  void mix(const BandRequest& request, FloatPlanes from, std::span<MixRow> rows,
           int64_t out_stride) const {
    for (int64_t line = 0; line < request.rows; ++line, from.data += from.row_stride) {
      const std::array<const std::byte*, 3> in{from.data, from.from(1).data, from.from(2).data};
      kernels_.mix(in.data(), rows.data(), static_cast<int>(rows.size()),
                   image_.placements[request.placement].target.width);
      for (MixRow& row : rows) row.out += out_stride;
    }
  }

  const Kernels& kernels_;
  const Image& image_;
  int64_t channels_;
  std::vector<Part> parts_;
  std::optional<ColourMatrix> to_rgb_;
  /// For each placement, whether blend_yuv takes it.
  std::vector<bool> fused_;
  Slots<std::byte> bands_;
  Slots<std::byte> scratch_;
};

}  // namespace

std::unique_ptr<Bands> make_sampler(const Kernels& kernels, const Image& image, int workers) {
  return std::make_unique<Sampler>(kernels, image, workers);
}

}  // namespace keel::cpu
