#include "cpu/resizer.hpp"

#include <cmath>

namespace keel::cpu {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int kOne = 1 << PairRows::kWeightBits;
/// The columns that go through the vertical pass and the transposition at a time.
constexpr int64_t kStrip = 256;

/// The first source row that some outputs need, and how many.
std::pair<int64_t, int64_t> rows_needed(std::span<const Taps::Run> runs) {
  int64_t first = runs.front().first;
  int64_t end = 0;
  for (const Taps::Run& run : runs) {
    first = std::min<int64_t>(first, run.first);
    end = std::max<int64_t>(end, run.first + run.count);
  }
  return {first, end - first};
}

/// Each running total is rounded, and not each weight, so that errors do not add up.
std::vector<ShortWeights> shorten(const Taps& taps) {
  std::vector<ShortWeights> all;
  all.reserve(taps.runs.size());
  for (const Taps::Run& run : taps.runs) {
    const auto weights = std::span(taps.weights).subspan(run.weights, run.count);
    const float largest =
        std::abs(std::ranges::max(weights, {}, [](float w) { return std::abs(w); }));
    const int32_t whole = 1 << std::ilogb((INT16_MAX - 2) / largest);
    ShortWeights& own = all.emplace_back();
    own.unit = 1 / static_cast<float>(whole);
    double total = 0;
    for (int32_t tap = 0, given = 0; tap < run.count; given += own.values[tap++]) {
      total += weights[tap];
      const auto wanted = tap + 1 < run.count ? std::lrint(total * whole) : whole;
      own.values[tap] = static_cast<int16_t>(wanted - given);
    }
  }
  return all;
}

}  // namespace

bool is_interleaved(const PixelFormat& format) {
  const int64_t size = size_of(format.type);
  const int64_t gap = format.channels > 1 ? std::abs(format.channel_stride) : 0;
  return !format.swap_bytes && (format.pixel_stride | gap) % size == 0 &&
         gap * (format.channels - 1) < format.pixel_stride &&
         format.pixel_stride <= std::max<int64_t>(4, format.channels) * size;
}

Resizer::Resizer(const Kernels& kernels, const PixelFormat& format, const Stretch& across,
                 const Stretch& down)
    : kernels_(&kernels),
      format_(format),
      across_(make_taps(across)),
      down_(make_taps(down)),
      gathers_(!is_interleaved(format)),
      step_(gathers_ ? 1 : format.pixel_stride / size_of(format.type)),
      span_((across_.size - 1) * step_ + std::max(slot_of(0), slot_of(format.channels - 1)) + 1) {
  const bool bilinear =
      across_.longest <= 2 && down_.longest <= 2 && across.filter != Filter::bicubic;
  if (format.type != Type::uint8) return;
  if (!gathers_ && format.channels <= 3 && bilinear) {
    for (const int windows : {1, 2, 4}) {
      if (plan_pairs(windows) || kernels.pair_windows.bytes_read == 1) return;
    }
  }
  if (kernels.blend_bytes != nullptr && down_.longest <= ShortWeights::kMostTaps) {
    short_weights_ = shorten(down_);
  }
}

int64_t Resizer::slot_of(int64_t channel) const {
  const int64_t gap = format_.channel_stride / size_of(format_.type);
  return gap >= 0 ? channel * gap : (channel - (format_.channels - 1)) * gap;
}

bool Resizer::plan_pairs(int windows) {
  const int64_t outputs = std::ssize(across_.runs);
  const int64_t padded = round_up(outputs, 16);
  const int64_t share = kernels_->pair_windows.outputs / windows;
  const int64_t last_start = std::max<int64_t>(0, span_ - kernels_->pair_windows.bytes_read);
  const int64_t pixel_bytes = span_ - (across_.size - 1) * step_;
  windows_ = 0;
  starts_.assign(padded / share, 0);
  positions_.assign(2 * padded, PairRows::kPositionFlag);
  pair_weights_.assign(2 * padded, 0);

  for (int64_t window = 0, output = 0; output < outputs; ++window) {
    const int64_t end = std::min(outputs, output + share);
    const Taps::Run& last = across_.runs[end - 1];
    const int64_t needed = (last.first + last.count - 1) * step_ + pixel_bytes;
    // Room to spare lets a window start on a cache line, if the row does.
    int64_t start = across_.runs[output].first * step_;
    if (needed - (start & -kCacheLine) <= kernels_->pair_windows.bytes) start &= -kCacheLine;
    start = std::min(start, last_start);
    starts_[window] = static_cast<int32_t>(start);
    for (; output < end; ++output) {
      const Taps::Run& run = across_.runs[output];
      const int64_t left = run.first * step_ - start;
      const int64_t right = left + (run.count - 1) * step_;
      if (left < 0 || right + pixel_bytes > kernels_->pair_windows.bytes) return false;
      positions_[2 * output] |= left;
      positions_[2 * output + 1] |= right;
      pair_weights_[2 * output] =
          static_cast<int16_t>(std::lrint(across_.weights[run.weights] * kOne));
      pair_weights_[2 * output + 1] = static_cast<int16_t>(kOne - pair_weights_[2 * output]);
    }
  }
  windows_ = windows;
  return true;
}

int64_t Resizer::scratch_bytes() const {
  if (takes_pairs()) return 0;
  int64_t gathered_rows = 0;
  for (size_t first = 0; gathers_ && first < down_.runs.size(); ++first) {
    const auto runs = std::span(down_.runs).subspan(first);
    gathered_rows = std::max(
        gathered_rows, rows_needed(runs.first(std::min<size_t>(runs.size(), kBandRows))).second);
  }
  const int64_t floats = kStrip + (across_.size + std::ssize(across_.runs)) * step_;
  return floats * kBandRows * kFloat + gathered_rows * across_.size * size_of(format_.type);
}

bool Resizer::pair_up(Resizer& luma, Resizer& chroma) {
  const auto fits = [&](Resizer& resizer) {
    const int windows = std::max(luma.windows_, chroma.windows_);
    return resizer.takes_pairs() && resizer.span_ >= resizer.kernels_->pair_windows.bytes_read &&
           (resizer.windows_ == windows || resizer.plan_pairs(windows));
  };
  return fits(luma) && fits(chroma);
}

/// The lowest byte of the first pixel that may be read.
const std::byte* Resizer::origin_of(const std::byte* plane) const {
  return plane + across_.begin * format_.pixel_stride + down_.begin * format_.row_stride -
         slot_of(0) * size_of(format_.type);
}

void Resizer::run(const std::byte* plane, int64_t first_row, int64_t rows, const FloatPlanes& out,
                  std::byte* scratch) const {
  if (takes_pairs()) return kernels_->blend_pairs(pairs(plane, first_row, rows, out));
  run_general(origin_of(plane), std::span(down_.runs).subspan(first_row, rows), out, scratch);
}

PairRows Resizer::pairs(const std::byte* plane, int64_t first_row, int64_t rows,
                        const FloatPlanes& out) const {
  PairRows job{.in = origin_of(plane),
               .in_stride = format_.row_stride,
               .in_size = span_,
               .pixel_bytes = step_,
               .runs = &down_.runs[first_row],
               .run_weights = down_.weights.data(),
               .rows = rows,
               .later_rows = std::ssize(down_.runs) - 1 - first_row,
               .out_stride = out.row_stride,
               .bytes = out.bytes,
               .windows = windows_,
               .starts = starts_.data(),
               .positions = positions_.data(),
               .weights = pair_weights_.data(),
               .columns = std::ssize(across_.runs),
               .count = static_cast<int>(format_.channels),
               .channels = {},
               .plane_gap = 0};
  for (int channel = 0; channel < job.count; ++channel) {
    const auto [gain, bias] = out.line(channel);
    job.channels[channel] = {static_cast<int16_t>(slot_of(channel)), gain / kOne, bias,
                             out.from(channel).data};
  }
  return job;
}

void Resizer::run_general(const std::byte* origin, std::span<const Taps::Run> rows,
                          const FloatPlanes& out, std::byte* scratch) const {
  const int64_t size = size_of(format_.type);
  const int64_t height = std::ssize(rows);
  const int64_t outputs = std::ssize(across_.runs);
  const int64_t pixel = step_ * kBandRows;
  auto* strip = reinterpret_cast<float*>(scratch);
  float* columns = strip + kStrip * kBandRows;
  float* resized = columns + across_.size * pixel;
  const auto copy_floats = kernels_->copy[kFloat - 1];

  int64_t row_stride = format_.row_stride;
  if (gathers_) {
    const auto [first, count] = rows_needed(rows);
    std::byte* gathered = as_bytes(resized + outputs * pixel);
    row_stride = across_.size * size;
    kernels_->copy[size - 1](
        {origin + first * format_.row_stride, format_.pixel_stride, format_.row_stride},
        {gathered, size, row_stride}, count, across_.size);
    if (format_.swap_bytes) kernels_->swap_bytes(gathered, count * across_.size);
    origin = gathered - first * row_stride;
  }
  // Lanes past the band's rows are computed too, and must not be slow denormals.
  if (height < kBandRows) std::fill_n(strip, kStrip * kBandRows, 0.0F);
  for (int64_t column = 0; column < span_; column += kStrip) {
    const int64_t width = std::min(kStrip, span_ - column);
    const Blend down{origin + column * size,
                     row_stride,
                     rows.data(),
                     down_.weights.data(),
                     strip,
                     kStrip,
                     height,
                     width};
    if (short_weights_.empty()) {
      kernels_->blend[index_of(format_.type)](down);
    } else {
      kernels_->blend_bytes(down, &short_weights_[rows.data() - down_.runs.data()]);
    }
    copy_floats({as_bytes(strip), kStrip * kFloat, kFloat},
                {as_bytes(columns + column * kBandRows), kFloat, kBandRows * kFloat}, width,
                kBandRows);
  }
  const int64_t used = (span_ - (across_.size - 1) * step_) * kBandRows;
  kernels_->blend[index_of(Type::float32)]({as_bytes(columns), pixel * kFloat, across_.runs.data(),
                                            across_.weights.data(), resized, pixel, outputs, used});
  for (int64_t channel = 0; channel < format_.channels; ++channel) {
    copy_floats({as_bytes(resized + slot_of(channel) * kBandRows), pixel * kFloat, kFloat},
                {out.data + channel * out.channel_stride, kFloat, out.row_stride}, height, outputs);
  }
}

}  // namespace keel::cpu
