#include "core/formulas.hpp"
#include "cpu/simd/activation.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;

/// Mixing streamed and cached stores in one cache line is very slow.
KEEL_INLINE bool is_whole_lines(const std::byte* start, uintptr_t bytes) {
  return (reinterpret_cast<uintptr_t>(start) | bytes) % 64 == 0;
}

/// Covers a row with pairs of vectors that are aligned in the output, and single ones at its ends,
/// which may overlap. Computing a value twice is harmless, since the output is not the input.
template <int64_t kOutBytes, class Single, class Pair>
HWY_INLINE void cover(const std::byte* out, int64_t columns, Single single, Pair pair) {
  // Emulated vectors gain nothing from the extra copies of the code, which are slow to compile.
  if constexpr (HWY_TARGET == HWY_EMU128) return for_vectors(kFloats, columns, single);
  const int64_t step = lanes(kFloats);
  if (columns < step) return single(0, columns);
  const auto address = reinterpret_cast<uintptr_t>(out) / kOutBytes;
  int64_t column = static_cast<int64_t>(-address) & (step - 1);
  if (column != 0) single(0, Whole{});
  for (; column + 2 * step <= columns; column += 2 * step) pair(column, column + step);
  for (; column < columns; column += step) single(HWY_MIN(column, columns - step), Whole{});
}

template <Type kIn, Type kOut, Activation kActivation, bool kPerColumn>
HWY_INLINE void affine_rows(const AffineRows rows, const Finish finish) {
  const Saturation saturation(finish);
  for (int64_t row = 0; row < rows.rows; ++row) {
    const std::byte* in = rows.in + row * rows.in_stride;
    std::byte* out = rows.out + row * rows.out_stride;
    const float* centre = rows.coefficients.centre + row * rows.coefficient_stride;
    const float* gain = rows.coefficients.gain + row * rows.coefficient_stride;
    const float* bias = rows.coefficients.bias + row * rows.coefficient_stride;
    const FloatVec row_centre = splat(*centre);
    const FloatVec row_gain = splat(*gain);
    const FloatVec row_bias = splat(*bias);

    const auto compute = [&](int64_t column, auto count) KEEL_LAMBDA {
      const FloatVec x = load_as_float<kIn>(in, column, count);
      FloatVec y;
      if constexpr (kPerColumn) {
        y = hn::MulAdd(hn::Sub(x, load(kFloats, centre + column, count)),
                       load(kFloats, gain + column, count), load(kFloats, bias + column, count));
      } else {
        y = hn::MulAdd(hn::Sub(x, row_centre), row_gain, row_bias);
      }
      if constexpr (kActivation != Activation::none)
        y = hn::Mul(activate<kActivation>(y), splat(finish.scale));
      return y;
    };
    const auto write = [&](int64_t column, auto count) KEEL_LAMBDA {
      store_from_float<kOut, kIn>(compute(column, count), out, column, count, saturation);
    };
    if constexpr (KEEL_X86 && kOut == Type::float32) {
      if (finish.stream && is_whole_lines(out, rows.columns * sizeof(float))) {
        for (int64_t column = 0; column < rows.columns; column += lanes(kFloats)) {
          hn::Stream(compute(column, Whole{}), kFloats, reinterpret_cast<float*>(out) + column);
        }
        continue;
      }
    }
    cover<kBytes<kOut>>(out, rows.columns, write, [&](int64_t first, int64_t second) KEEL_LAMBDA {
      // Two at once hide the latency of an activation.
      const FloatVec left = compute(first, Whole{});
      const FloatVec right = compute(second, Whole{});
      store_from_float<kOut, kIn>(left, out, first, Whole{}, saturation);
      store_from_float<kOut, kIn>(right, out, second, Whole{}, saturation);
    });
  }
  if (finish.stream) hwy::FlushStream();
}

template <Type kIn, Type kOut, Activation kActivation>
void affine(const AffineRows& rows, const Finish& finish) {
  if (rows.per_column) {
    affine_rows<kIn, kOut, kActivation, true>(rows, finish);
  } else {
    affine_rows<kIn, kOut, kActivation, false>(rows, finish);
  }
}

template <int kStep>
void affine_pixels(const AffineRows rows) {
  Coefficients by_channel[3];
  for (int channel = 0; channel < 3; ++channel) {
    const int64_t at = channel * rows.coefficient_stride;
    by_channel[channel] = {rows.coefficients.centre[at], rows.coefficients.gain[at],
                           rows.coefficients.bias[at]};
  }
  const auto convert = [&](const std::byte* in, std::byte* out, int64_t out_stride) KEEL_LAMBDA {
    load_pixels<kStep>(in, [&](int channel, int64_t pixel, FloatVec x) KEEL_LAMBDA {
      const Coefficients own = by_channel[channel];
      const FloatVec y =
          hn::MulAdd(hn::Sub(x, splat(own.centre)), splat(own.gain), splat(own.bias));
      store(y, kFloats, out + channel * out_stride + pixel * sizeof(float));
    });
  };

  // The last pixel's fourth byte is not part of the view.
  const int64_t whole_pixels = rows.columns - (kStep - 3);
  const int64_t done = for_overlapping(Bytes{}, whole_pixels, [&](int64_t pixel) KEEL_LAMBDA {
    convert(rows.in + pixel * kStep, rows.out + pixel * sizeof(float), rows.out_stride);
  });
  if (const int64_t left = rows.columns - done; left > 0) {
    constexpr int64_t kMostPixels = 4 * hn::MaxLanes(kFloats);
    std::byte in[kMostPixels * kStep] = {};
    float out[3][kMostPixels];
    std::memcpy(in, rows.in + done * kStep, (left - 1) * kStep + 3);
    convert(in, reinterpret_cast<std::byte*>(out), sizeof(out[0]));
    for (int channel = 0; channel < 3; ++channel) {
      std::memcpy(rows.out + channel * rows.out_stride + done * sizeof(float), out[channel],
                  left * sizeof(float));
    }
  }
}

void affine_any_pixels(const AffineRows& rows, int64_t step) {
  (step == 3 ? affine_pixels<3> : affine_pixels<4>)(rows);
}

template <Type kIn, Type kOut>
void add_pair(Kernels& kernels) {
  kernels.affine[static_cast<size_t>(kIn)][static_cast<size_t>(kOut)] =
      affine<kIn, kOut, Activation::none>;
}

}  // namespace

void add_affine_kernels(Kernels& kernels) {
  for_types([&]<Type kType>(size_t index) {
    add_pair<kType, Type::float32>(kernels);
    add_pair<Type::float32, kType>(kernels);
    const auto add = [&]<Activation kActivation>() {
      kernels.activate[index][static_cast<size_t>(kActivation)] =
          affine<kType, Type::float32, kActivation>;
    };
    add.template operator()<Activation::relu>();
    add.template operator()<Activation::silu>();
    add.template operator()<Activation::gelu>();
  });
  add_pair<Type::uint8, Type::uint8>(kernels);
  add_pair<Type::uint8, Type::int8>(kernels);
  add_pair<Type::uint8, Type::float16>(kernels);
  add_pair<Type::float16, Type::float16>(kernels);
  kernels.affine_pixels = affine_any_pixels;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
