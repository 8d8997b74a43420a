#include "cpu/resizer.hpp"

#include <cmath>

namespace keel::cpu {
namespace {

constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kWindow = 16;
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
  if (format.type != Type::uint8 || gathers_ || step_ > 4 || format.channels > 3 || !bilinear ||
      span_ < kWindow) {
    return;
  }
  // With four windows each output has its own, so that always works.
  for (int windows = 1; !plan_pairs(windows);) windows *= 2;
}

int64_t Resizer::slot_of(int64_t channel) const {
  const int64_t gap = format_.channel_stride / size_of(format_.type);
  return gap >= 0 ? channel * gap : (channel - (format_.channels - 1)) * gap;
}

bool Resizer::plan_pairs(int windows) {
  constexpr uint32_t kUnused = 0x80808080;
  constexpr int kOne = 1 << PairRow::kWeightBits;
  const int64_t outputs = std::ssize(across_.runs);
  const int64_t padded = round_up(outputs, 16);
  const int64_t share = 4 / windows;
  const int64_t pixel_bytes = span_ - (across_.size - 1) * step_;
  starts_.assign(padded / 4 * windows, 0);
  positions_.assign(padded * windows, kUnused);
  pair_weights_.assign(2 * padded, 0);

  for (int64_t output = 0; output < outputs; ++output) {
    const Taps::Run& run = across_.runs[output];
    const int64_t entry = (output & -16) * windows + output % 4 / share * 16 + output % 16;
    int32_t& start = starts_[entry / 4];
    if (output % share == 0)
      start = static_cast<int32_t>(std::min(run.first * step_, span_ - kWindow));
    const int64_t left = run.first * step_ - start;
    const int64_t right = left + (run.count - 1) * step_;
    if (left < 0 || right + pixel_bytes > kWindow) return false;
    positions_[entry] = (kUnused & 0xFF00FF00) | static_cast<uint32_t>(left | right << 16);
    const auto weight = static_cast<int16_t>(across_.weights[run.weights] * kOne +
                                             0.5F);  // NOLINT(bugprone-incorrect-roundings)
    pair_weights_[2 * output] = weight;
    pair_weights_[2 * output + 1] = static_cast<int16_t>(kOne - weight);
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

void Resizer::run(const std::byte* plane, int64_t first_row, int64_t rows, const FloatPlanes& out,
                  std::byte* scratch) const {
  const std::byte* origin = plane + across_.begin * format_.pixel_stride +
                            down_.begin * format_.row_stride - slot_of(0) * size_of(format_.type);
  const auto runs = std::span(down_.runs).subspan(first_row, rows);
  if (takes_pairs()) {
    run_pairs(origin, runs, out);
  } else {
    run_general(origin, runs, out, scratch);
  }
}

void Resizer::run_pairs(const std::byte* origin, std::span<const Taps::Run> rows,
                        const FloatPlanes& out) const {
  PairRow row{};
  row.windows = windows_;
  row.channels = static_cast<int>(format_.channels);
  row.starts = starts_.data();
  row.positions = positions_.data();
  row.weights = pair_weights_.data();
  row.columns = std::ssize(across_.runs);
  for (int channel = 0; channel < row.channels; ++channel) {
    row.channel_bytes[channel] = static_cast<uint8_t>(slot_of(channel));
    row.out[channel] = out.data + channel * out.channel_stride;
  }
  for (const Taps::Run& run : rows) {
    row.upper = origin + run.first * format_.row_stride;
    row.lower = row.upper + (run.count - 1) * format_.row_stride;
    row.lower_weight = down_.weights[run.weights + run.count - 1];
    kernels_->blend_pairs(row);
    for (int channel = 0; channel < row.channels; ++channel) row.out[channel] += out.row_stride;
  }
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
    kernels_->blend[index_of(format_.type)]({origin + column * size, row_stride, rows.data(),
                                             down_.weights.data(), strip, kStrip, height, width});
    copy_floats({as_bytes(strip), kStrip * kFloat, kFloat},
                {as_bytes(columns + column * kBandRows), kFloat, kBandRows * kFloat}, width,
                kBandRows);
  }
  const int64_t used = (span_ - (across_.size - 1) * step_) * kBandRows;
  kernels_->blend[index_of(Type::float32)]({as_bytes(columns), pixel * kFloat, across_.runs.data(),
                                            across_.weights.data(), resized, pixel, outputs, used});
  for (int64_t channel = 0; channel < format_.channels; ++channel) {
    copy_floats(
        {as_bytes(resized + slot_of(channel) * kBandRows), pixel * kFloat, kFloat},
        {as_bytes(out.data + channel * out.channel_stride), kFloat, out.row_stride * kFloat},
        height, outputs);
  }
}

}  // namespace keel::cpu
