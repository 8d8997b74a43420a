// Runs a DepthwiseJob in tiles. A tile's input is copied to a band with its border, as pixels or as
// planes, so that the kernels know nothing of borders, layouts or depth multipliers.
#include <bit>

#include "cpu/affine_pass.hpp"
#include "cpu/mover.hpp"
#include "cpu/plan.hpp"

namespace keel::cpu {
namespace {

using Axis = DepthwiseJob::Axis;
using Channel = DepthwiseJob::Channel;

/// kM runs over the outputs that one channel of the input makes.
enum : size_t { kN, kH, kW, kC, kM };

constexpr int64_t kBandBytes = 256 << 10;
constexpr int64_t kTileRows = 16;
/// This many channels fill a vector.
constexpr int64_t kManyChannels = 16;

/// The inputs under some outputs: one run of them or, if taps lie far apart, a run for each tap.
struct Reach {
  Reach(const Axis& axis, int64_t outputs)
      : length((outputs - 1) * axis.stride + 1),
        runs(axis.dilation > length ? 3 : 1),
        tap(std::min(axis.dilation, length)) {}

  [[nodiscard]] int64_t size() const { return length + 2 * tap; }

  /// Calls body(place, first input, count, inside) for the parts before, in and after the image.
  template <class Body>
  void for_parts(const Axis& axis, int64_t first_output, const Body& body) const {
    for (int64_t run = 0; run < runs; ++run) {
      const int64_t begin = first_output * axis.stride - axis.before + run * axis.dilation;
      const int64_t end = begin + (runs == 1 ? size() : length);
      const std::array edges{begin, std::clamp<int64_t>(0, begin, end),
                             std::clamp(axis.in_size, begin, end), end};
      for (size_t part = 0; part < 3; ++part) {
        if (edges[part] == edges[part + 1]) continue;
        body(run * tap + edges[part] - begin, std::clamp<int64_t>(edges[part], 0, axis.in_size - 1),
             edges[part + 1] - edges[part], part == 1);
      }
    }
  }

  int64_t length;
  int64_t runs;
  /// From one tap to the next in the band.
  int64_t tap;
};

/// Whether filter_bytes can take a channel. Its rounding does not saturate.
bool fits_bytes(const Channel& channel) {
  double largest = std::abs(channel.bias) + 128;
  for (const float weight : channel.weights) {
    if (weight < INT8_MIN || weight > INT8_MAX) return false;
    largest += 255 * std::abs(weight);
  }
  return largest * channel.factor < 0x1p30;
}

/// A channel as the table of filter_bytes has it, for input that it makes unsigned by `flip`.
std::array<float, FilterRows::kArrays> pack_bytes(const Channel& channel, int flip) {
  std::array<float, FilterRows::kArrays> entries{};
  auto bias = static_cast<int32_t>(channel.bias) + static_cast<int32_t>(channel.bias_rest);
  for (size_t row = 0; row < 3; ++row) {
    std::array<int8_t, 4> word{};
    for (size_t column = 0; column < 3; ++column) {
      word[column] = static_cast<int8_t>(channel.weights[3 * row + column]);
      bias -= flip * word[column];
    }
    entries[row] = std::bit_cast<float>(word);
  }
  entries[FilterRows::kBias] = std::bit_cast<float>(bias);
  entries[FilterRows::kFactor] = channel.factor;
  return entries;
}

/// Filters the channels of one plane.
class PlaneFilter {
 public:
  PlaneFilter(const Kernels& kernels, const DepthwiseJob& job, const Plane& plane,
              int64_t first_channel, int workers)
      : kernels_(kernels),
        job_(job),
        input_(plane.view),
        output_(job.output),
        size_(size_of(input_.type)),
        shape_{job.batch, job.down.out_size, job.across.out_size, plane.channels, job.multiplier, 1,
               1},
        made_(output_.type == input_.type ? input_.type : Type::float32),
        finish_(finish_for(output_)),
        store_(kernels, Type::float32, output_.type, finish_) {
    output_.offset += first_channel * job.multiplier * output_.strides[kC];
    output_.strides[kM] = output_.strides[kC];
    output_.strides[kC] *= job.multiplier;
    std::vector<Channel> channels(
        job.channels.begin() + first_channel * job.multiplier,
        job.channels.begin() + (first_channel + plane.channels) * job.multiplier);
    if (input_.strides[kC] < 0) reverse_channels(channels);
    plan_tile();
    plan_table(channels);
    band_ = {workers, volume(band_shape(tile_)) * size_ + band_shape(tile_)[kH] * kCacheLine};
    made_tile_ = {workers, direct_ ? 0 : volume(computed(tile_)) * size_of(made_)};
    zero_[0] = static_cast<std::byte>(input_.quantization.zero_point);
  }

  void run(const std::byte* input, std::byte* output, Workers& workers) const {
    const Grid tiles({.size = shape_}, tile_);
    // It has about eight times the arithmetic of a pointwise job.
    workers.run(tiles.size(), 8 * volume(shape_) > kParallelBytes, [&](int64_t index, int worker) {
      run_tile(input + input_.offset, output + output_.offset, tiles[index], worker,
               workers.scratch(worker));
    });
  }

 private:
  /// So that BGR is read forwards.
  void reverse_channels(std::vector<Channel>& channels) {
    std::ranges::reverse(channels);
    for (Operand* view : {&input_, &output_}) {
      for (const size_t axis : {kC, kM}) {
        view->offset += (shape_[axis] - 1) * view->strides[axis];
        view->strides[axis] *= -1;
      }
    }
  }

  void plan_tile() {
    const int64_t channels = shape_[kC] * shape_[kM];
    const bool dense_pixels =
        input_.strides[kC] == size_ && input_.strides[kW] == shape_[kC] * size_;
    interleaved_ = channels >= kManyChannels
                       ? input_.strides[kC] == size_ || shape_[kW] < kManyChannels
                       : channels > 1 && dense_pixels && job_.across.stride == 1;
    skips_ = job_.across.stride > 1 &&
             ((interleaved_ && channels >= kManyChannels) || job_.across.stride > 4);

    tile_ = shape_;
    tile_[kN] = 1;
    const int64_t row_bytes = shape_[kW] * (interleaved_ ? channels : 1) * size_;
    const int64_t rows = std::max(kTileRows, kBandBytes / 4 / row_bytes);
    tile_[kH] = even_share(shape_[kH], rows);
    if (!interleaved_)
      tile_[kC] = std::min<int64_t>(shape_[kC], std::abs(input_.strides[kC]) == size_ ? 4 : 1);
    for (const size_t axis : {kW, kH}) {
      while (tile_[axis] > 1 && volume(band_shape(tile_)) * size_ > kBandBytes) {
        tile_[axis] = divide_up(tile_[axis], 2);
        if (tile_[axis] > 128) tile_[axis] = round_up(tile_[axis], 64);
      }
    }
    direct_ = made_ == output_.type && computed(tile_) == tile_ && lies_as_tile(output_, tile_);
    in_place_ = shape_[kM] == 1 && lies_as_tile(input_, shape_);
  }

  /// Whether a view's rows are adjacent values, in the order of a tile's.
  [[nodiscard]] bool lies_as_tile(const Operand& view, const Dims& sizes) const {
    const Dims strides = strides_for(sizes, size_of(view.type));
    const auto matches = [&](size_t axis) {
      return (axis != kW && (sizes[axis] == 1 || !interleaved_)) ||
             view.strides[axis] == strides[axis];
    };
    return matches(kW) && matches(kC) && matches(kM);
  }

  void plan_table(const std::vector<Channel>& channels) {
    const size_t type = index_of(input_.type);
    const bool bytes = size_ == 1 && made_ == input_.type &&
                       kernels_.filter_bytes[type] != nullptr &&
                       std::ranges::all_of(channels, fits_bytes);
    kernel_ = bytes ? kernels_.filter_bytes[type] : kernels_.filter[type][made_ != input_.type];
    const int64_t count = std::ssize(channels);
    table_stride_ = round_up(count + (interleaved_ ? FilterRows::kOverhang : 0), 16);
    table_ = {1, FilterRows::kArrays * table_stride_};
    for (int64_t index = 0; index < count; ++index) {
      const Channel& channel = channels[index];
      const auto entries = bytes ? pack_bytes(channel, input_.type == Type::int8 ? 128 : 0)
                                 : std::bit_cast<std::array<float, FilterRows::kArrays>>(channel);
      for (int64_t array = 0; array < FilterRows::kArrays; ++array) {
        for (int64_t at = index; at < table_stride_; at += count) {
          table_[0][array * table_stride_ + at] = entries[array];
        }
      }
    }
  }

  [[nodiscard]] Dims band_shape(Dims tile) const {
    tile[kH] = Reach(job_.down, tile[kH]).size();
    tile[kW] = Reach(job_.across, tile[kW]).size();
    return tile;
  }

  /// Vectors along a row cannot skip pixels, so those between the outputs are made and dropped.
  [[nodiscard]] Dims computed(Dims tile) const {
    if (!skips_) tile[kW] = Reach(job_.across, tile[kW]).length;
    return tile;
  }

  [[nodiscard]] Dims strides_for(const Dims& sizes, int64_t stride) const {
    Dims strides{};
    for (const size_t axis :
         interleaved_ ? std::array{kM, kC, kW, kH} : std::array{kW, kH, kM, kC}) {
      strides[axis] = stride;
      stride *= sizes[axis];
    }
    return strides;
  }

  /// A strip walks down the rows, which must not all fall into a few sets of the cache.
  [[nodiscard]] Dims band_strides(const Dims& tile) const {
    Dims strides = strides_for(band_shape(tile), size_);
    if (interleaved_ && strides[kH] % 1024 == 0) strides[kH] += kCacheLine;
    return strides;
  }

  void fill_band(const std::byte* input, const Box& tile, std::byte* band,
                 const Dims& strides) const {
    Reach(job_.down, tile.size[kH])
        .for_parts(
            job_.down, tile.first[kH], [&](int64_t row, int64_t y, int64_t rows, bool beside) {
              Reach(job_.across, tile.size[kW])
                  .for_parts(
                      job_.across, tile.first[kW],
                      [&](int64_t column, int64_t x, int64_t columns, bool under) {
                        const Dims sizes{1, rows, columns, tile.size[kC], shape_[kM], 1, 1};
                        const bool zeros = !job_.replicates && !(beside && under);
                        const Dims& own = input_.strides;
                        const Dims from =
                            zeros ? kNoStrides
                                  : Dims{0, beside ? own[kH] : 0, under ? own[kW] : 0, own[kC]};
                        move_values(kernels_, size_, {sizes, {&strides, &from}},
                                    band + row * strides[kH] + column * strides[kW],
                                    zeros ? zero_.data() : input + y * own[kH] + x * own[kW]);
                      });
            });
  }

  /// The first input of an axis under a tile, if all of them lie in the image.
  static std::optional<int64_t> inside(const Axis& axis, const Box& tile, size_t index) {
    const int64_t first = tile.first[index] * axis.stride - axis.before;
    const int64_t last = first + (tile.size[index] - 1) * axis.stride + 2 * axis.dilation;
    return first >= 0 && last < axis.in_size ? std::optional(first) : std::nullopt;
  }

  void run_tile(const std::byte* input, std::byte* output, const Box& tile, int worker,
                Scratch& scratch) const {
    input += tile.first[kN] * input_.strides[kN] + tile.first[kC] * input_.strides[kC];
    output += dot(tile.first, output_.strides);
    Dims in = input_.strides;
    std::array taps{job_.down.dilation, job_.across.dilation};
    const auto top = inside(job_.down, tile, kH);
    const auto left = inside(job_.across, tile, kW);
    if (in_place_ && top && left) {
      input += *top * in[kH] + *left * in[kW];
    } else {
      in = band_strides(tile.size);
      taps = {Reach(job_.down, tile.size[kH]).tap, Reach(job_.across, tile.size[kW]).tap};
      fill_band(input, tile, band_[worker], in);
      input = band_[worker];
    }

    const Dims sizes = computed(tile.size);
    Dims out = direct_ ? output_.strides : strides_for(sizes, size_of(made_));
    std::byte* made = direct_ ? output : made_tile_[worker];
    const int64_t period = interleaved_ ? sizes[kC] * sizes[kM] : 1;
    // With dilation, every so many rows share their taps.
    const int64_t phases = job_.down.stride == 1 && 2 * taps[0] <= sizes[kH] ? taps[0] : 1;
    for (int64_t plane = 0; plane < sizes[kC] * sizes[kM] / period; ++plane) {
      const int64_t c = plane / sizes[kM];
      const int64_t m = plane % sizes[kM];
      for (int64_t phase = 0; phase < phases; ++phase) {
        kernel_({.in = input + c * in[kC] + m * in[kM] + phase * in[kH],
                 .in_stride = phases * job_.down.stride * in[kH],
                 .tap_across = taps[1] * in[kW],
                 .tap_down = taps[0] * in[kH],
                 .out = made + c * out[kC] + m * out[kM] + phase * out[kH],
                 .out_stride = phases * out[kH],
                 .rows = divide_up(sizes[kH] - phase, phases),
                 .columns = skips_ ? period : period * sizes[kW],
                 .groups = skips_ ? sizes[kW] : 1,
                 .in_group_stride = job_.across.stride * in[kW],
                 .out_group_stride = out[kW],
                 .table = table_[0] + tile.first[kC] * sizes[kM] + plane,
                 .table_stride = table_stride_,
                 .period = period,
                 .rectifier = job_.rectifier},
                finish_);
      }
    }
    if (direct_) return;
    if (!skips_) out[kW] *= job_.across.stride;
    if (made_ == output_.type) {
      return move_values(kernels_, size_of(made_), {tile.size, {&output_.strides, &out}}, output,
                         made);
    }
    store_.run({tile.size, {&out, &output_.strides, &kNoStrides}}, made, output,
               identity_coefficients(), scratch);
  }

  const Kernels& kernels_;
  const DepthwiseJob& job_;
  Operand input_;
  Operand output_;
  int64_t size_;
  Dims shape_;
  /// The type that the kernel writes.
  Type made_;
  Finish finish_;
  AffinePass store_;
  std::array<std::byte, sizeof(float)> zero_{};

  Dims tile_{};
  /// Whether a band holds pixels, and not a plane for each channel.
  bool interleaved_ = false;
  /// Whether the kernel takes one pixel at a time, and so can stride.
  bool skips_ = false;
  /// Whether the kernel can write the output, and read tiles without a border, where they lie.
  bool direct_ = false;
  bool in_place_ = false;

  FilterKernel kernel_ = nullptr;
  int64_t table_stride_ = 0;
  Slots<float> table_;
  Slots<std::byte> band_;
  Slots<std::byte> made_tile_;
};

class DepthwisePlan final : public Plan {
 public:
  DepthwisePlan(DepthwiseJob job, Resources& resources)
      : job_(std::move(job)), workers_(resources.workers) {
    int64_t channel = 0;
    for (const Plane& plane : job_.planes) {
      filters_.emplace_back(resources.kernels, job_, plane, channel, workers_.count());
      channel += plane.channels;
    }
  }

  void run(const Buffers& buffers) override {
    for (size_t plane = 0; plane < filters_.size(); ++plane) {
      filters_[plane].run(static_cast<const std::byte*>(buffers.input[plane]), buffers.output,
                          workers_);
    }
  }

 private:
  DepthwiseJob job_;
  Workers& workers_;
  std::vector<PlaneFilter> filters_;
};

}  // namespace

std::unique_ptr<Plan> make_plan(DepthwiseJob job, Resources& resources) {
  return std::make_unique<DepthwisePlan>(std::move(job), resources);
}

}  // namespace keel::cpu
