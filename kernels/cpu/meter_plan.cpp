// Runs a MeterJob: exact sums of each plane in each zone, and only then any colour conversion.
#include <algorithm>

#include "core/colour.hpp"
#include "cpu/bands.hpp"
#include "cpu/mean_writer.hpp"
#include "cpu/moments_pass.hpp"
#include "cpu/plan.hpp"

namespace keel::cpu {
namespace {

enum : size_t { kN, kH, kW, kC };

/// A range of pixels or samples, and how many pixels each of them stands for.
struct Span {
  int64_t first;
  int64_t size;
  int64_t weight = 1;
};

Span part_of(const Span& whole, int64_t index, int64_t parts) {
  const int64_t first = whole.size * index / parts;
  return {whole.first + first, whole.size * (index + 1) / parts - first};
}

/// The samples under some pixels; those at the ends may lie half outside.
std::array<Span, 3> samples_under(const Span& pixels, int subsample) {
  if (subsample == 1) return {pixels, Span{0, 0}, Span{0, 0}};
  const int64_t end = pixels.first + pixels.size;
  const int64_t first_whole = divide_up(pixels.first, 2);
  return {Span{pixels.first / 2, pixels.first % 2}, Span{first_whole, end / 2 - first_whole, 2},
          Span{end / 2, end % 2}};
}

class MeterPlan final : public Plan {
 public:
  MeterPlan(MeterJob job, Resources& resources)
      : job_(std::move(job)),
        kernels_(resources.kernels),
        workers_(resources.workers),
        input_(job_.image.planes.front().view),
        channels_(count_channels(job_.image)),
        moments_pass_(kernels_, input_.type),
        mean_writer_(kernels_, input_, job_.output) {
    if (job_.image.yuv) to_rgb_ = yuv_to_rgb(*job_.image.yuv, input_.type);
    const int64_t row_bytes = job_.area.width * channels_ * size_of(input_.type);
    const int64_t zone_height = job_.area.height / job_.shape[kH];
    // Swapped bytes go through a copy of a band.
    const int64_t band_bytes = job_.image.swap_bytes ? 128 << 10 : kParallelBytes;
    bands_ = std::clamp<int64_t>(zone_height * row_bytes / band_bytes, 1, zone_height);
    parallel_ = job_.batch * job_.area.height * row_bytes > kParallelBytes;
    sums_ = {job_.batch * job_.shape[kH] * bands_, job_.shape[kW] * channels_};
    partial_ = {workers_.count(), channels_};
    swapped_ = {workers_.count(),
                job_.image.swap_bytes ? (divide_up(zone_height + 1, bands_) + 1) * row_bytes : 0};
    totals_.resize(channels_);
    means_.resize(volume(job_.shape));
    if (job_.report) report_.resize(means_.size());
  }

  void run(const Buffers& buffers) override {
    const Planes& input = buffers.input;
    std::byte* output = buffers.output;
    workers_.run(job_.batch * job_.shape[kH] * bands_, parallel_,
                 [&](int64_t task, int worker) { sum_band(input, task, worker); });
    const Grid zones({.size = job_.shape}, {1, 1, 1, job_.shape[kC], 1, 1, 1});
    for (int64_t zone = 0; zone < zones.size(); ++zone) {
      finish_zone(zones[zone].first, means_.data() + zone * job_.shape[kC]);
    }
    mean_writer_.store(means_.data(), mean_strides(), {.size = job_.shape}, output,
                       workers_.scratch(0));
  }

  [[nodiscard]] Statistics statistics() const override {
    return job_.report ? Statistics{job_.report->shape, report_, {}, {}} : Statistics{};
  }

 private:
  [[nodiscard]] Dims mean_strides() const {
    const Dims& shape = job_.shape;
    return {shape[kH] * shape[kW] * shape[kC], shape[kW] * shape[kC], shape[kC], 1};
  }

  [[nodiscard]] Span zone_rows(int64_t zone) const {
    return part_of({job_.area.y, job_.area.height}, zone, job_.shape[kH]);
  }

  [[nodiscard]] Span zone_columns(int64_t zone) const {
    return part_of({job_.area.x, job_.area.width}, zone, job_.shape[kW]);
  }

  void sum_band(const Planes& input, int64_t task, int worker) const {
    const int64_t item = task / bands_ / job_.shape[kH];
    const Span rows = part_of(zone_rows(task / bands_ % job_.shape[kH]), task % bands_, bands_);
    double* sums = sums_[task];
    std::fill_n(sums, job_.shape[kW] * channels_, 0.0);
    for (int64_t zone = 0; zone < job_.shape[kW]; ++zone) {
      for (size_t index = 0; index < job_.image.planes.size(); ++index) {
        const Plane& plane = job_.image.planes[index];
        const auto* start = static_cast<const std::byte*>(input[index]) + plane.view.offset +
                            item * plane.view.strides[kN];
        const auto& yuv = job_.image.yuv;
        const bool chroma = yuv && index > 0;
        for (const Span& down : samples_under(rows, chroma ? yuv->subsample_y : 1)) {
          for (const Span& across :
               samples_under(zone_columns(zone), chroma ? yuv->subsample_x : 1)) {
            if (down.size > 0 && across.size > 0)
              add_samples(plane, start, down, across, sums, worker);
          }
        }
        sums += plane.channels;
      }
    }
  }

  void add_samples(const Plane& plane, const std::byte* start, const Span& down, const Span& across,
                   double* sums, int worker) const {
    const Dims sizes{1, down.size, across.size, plane.channels, 1, 1, 1};
    Dims strides = plane.view.strides;
    start += down.first * strides[kH] + across.first * strides[kW];
    if (job_.image.swap_bytes) {
      const int64_t values = down.size * across.size;
      for (int64_t channel = 0; channel < plane.channels; ++channel) {
        kernels_.copy[1]({start + channel * strides[kC], strides[kW], strides[kH]},
                         {swapped_[worker] + 2 * channel * values, 2, 2 * across.size}, down.size,
                         across.size);
      }
      kernels_.swap_bytes(swapped_[worker], values * plane.channels);
      start = swapped_[worker];
      strides = {0, 2 * across.size, 2, 2 * values};
    }
    constexpr Dims kByChannel{0, 0, 0, 1};
    double* partial = partial_[worker];
    moments_pass_.run({sizes, {&strides, &kByChannel, &kNoStrides}}, start, {partial, nullptr}, 0,
                      workers_.scratch(worker));
    for (int64_t channel = 0; channel < plane.channels; ++channel) {
      sums[channel] += partial[channel] * static_cast<double>(down.weight * across.weight);
    }
  }

  void finish_zone(const Dims& zone, float* means) {
    const int64_t items = job_.batch / job_.shape[kN];
    auto count =
        static_cast<double>(items * zone_rows(zone[kH]).size * zone_columns(zone[kW]).size);
    std::ranges::fill(totals_, 0.0);
    for (int64_t item = zone[kN]; item < zone[kN] + items; ++item) {
      for (int64_t band = 0; band < bands_; ++band) {
        const double* sums =
            sums_[(item * job_.shape[kH] + zone[kH]) * bands_ + band] + zone[kW] * channels_;
        std::transform(totals_.begin(), totals_.end(), sums, totals_.begin(), std::plus{});
      }
    }
    if (to_rgb_) {
      const std::array yuv{totals_[0] / count, totals_[1] / count, totals_[2] / count};
      for (size_t channel = 0; channel < 3; ++channel) {
        totals_[channel] = mix_colour(to_rgb_->rows[channel].data(), yuv.data(), to_rgb_->highest);
      }
      count = 1;
    }
    if (job_.shape[kC] < channels_) {
      totals_[0] = std::ranges::fold_left(totals_, 0.0, std::plus{});
      count *= static_cast<double>(channels_);
    }
    mean_writer_.rescale(totals_.data(), job_.shape[kC], count, means);
    for (int64_t channel = 0; job_.report && channel < job_.shape[kC]; ++channel) {
      report_[dot(zone, job_.report_strides) + channel * job_.report_strides[kC]] =
          mean_writer_.real_mean(totals_[channel], count);
    }
  }

  MeterJob job_;
  const Kernels& kernels_;
  Workers& workers_;
  Operand input_;
  int64_t channels_;
  MomentsPass moments_pass_;
  MeanWriter mean_writer_;
  std::optional<ColourMatrix> to_rgb_;
  /// A task is one of this many bands of a row of zones.
  int64_t bands_ = 1;
  bool parallel_ = false;
  /// For each task, the sums of each zone and channel.
  Slots<double> sums_;
  Slots<double> partial_;
  Slots<std::byte> swapped_;
  std::vector<double> totals_;
  std::vector<float> means_;
  std::vector<double> report_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(MeterJob job, Resources& resources) {
  return std::make_unique<MeterPlan>(std::move(job), resources);
}

}  // namespace keel::cpu
