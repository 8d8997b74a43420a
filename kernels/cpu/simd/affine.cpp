#include "core/formulas.hpp"
#include "cpu/simd/activation.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;
constexpr int kPlanes = 3;
/// A streamed row of pixels has slow ends, which a shorter one does not repay.
constexpr int64_t kFewestStreamed = 1024;

/// Mixing streamed and cached stores in one cache line is very slow.
KEEL_INLINE bool is_whole_lines(const std::byte* start, uintptr_t bytes) {
  return (reinterpret_cast<uintptr_t>(start) | bytes) % 64 == 0;
}

/// Covers a row with pairs of vectors that are aligned in the output, and single ones at its ends,
/// which may overlap. Computing a value twice is harmless, since the output is not the input.
template <int64_t kOutBytes, class Single, class Pair>
HWY_INLINE void cover(const std::byte* out, int64_t columns, Single single, Pair pair) {
  if constexpr (!kUnrolls) return for_vectors(kFloats, columns, single);
  const int64_t step = lanes(kFloats);
  if (columns < step) return single(0, columns);
  const auto address = reinterpret_cast<uintptr_t>(out) / kOutBytes;
  int64_t column = static_cast<int64_t>(-address) & (step - 1);
  if (column != 0) single(0, Whole{});
  for (; column + 2 * step <= columns; column += 2 * step) pair(column, column + step);
  for (; column < columns; column += step) single(HWY_MIN(column, columns - step), Whole{});
}

/// The coefficients of a row.
template <Activation kActivation, bool kPerColumn>
struct Line {
  HWY_INLINE Line(const AffineRows& rows, int64_t row, float out_scale)
      : arrays{rows.coefficients.centre + row * rows.coefficient_stride,
               rows.coefficients.gain + row * rows.coefficient_stride,
               rows.coefficients.bias + row * rows.coefficient_stride},
        first{*arrays.centre, *arrays.gain, *arrays.bias},
        scale(out_scale) {}

  template <class Count = Whole>
  HWY_INLINE FloatVec operator()(FloatVec x, int64_t column, Count count = {}) const {
    const auto at = [&](const float* array, float only) KEEL_LAMBDA {
      return kPerColumn ? load(kFloats, array + column, count) : splat(only);
    };
    const FloatVec y = hn::MulAdd(hn::Sub(x, at(arrays.centre, first.centre)),
                                  at(arrays.gain, first.gain), at(arrays.bias, first.bias));
    if constexpr (kActivation == Activation::none) return y;
    return hn::Mul(activate<kActivation>(y), splat(scale));
  }

  CoefficientArrays arrays;
  Coefficients first;
  float scale;
};

template <Type kIn, Activation kActivation, bool kPerColumn>
void to_floats(const AffineRows rows, const Finish finish) {
  for (int64_t row = 0; row < rows.rows; ++row) {
    const std::byte* in = rows.in + row * rows.in_stride;
    std::byte* out = rows.out + row * rows.out_stride;
    const Line<kActivation, kPerColumn> line(rows, row, finish.scale);
    const auto compute = [&](int64_t column, auto count) KEEL_LAMBDA {
      return line(load_as_float<kIn>(in, column, count), column, count);
    };
    const auto write = [&](int64_t column, auto count) KEEL_LAMBDA {
      store(compute(column, count), kFloats, out + column * sizeof(float), count);
    };
    if (KEEL_X86 && finish.stream && is_whole_lines(out, rows.columns * sizeof(float))) {
      for (int64_t column = 0; column < rows.columns; column += lanes(kFloats)) {
        hn::Stream(compute(column, Whole{}), kFloats, reinterpret_cast<float*>(out) + column);
      }
      continue;
    }
    cover<sizeof(float)>(out, rows.columns, write, [&](int64_t first, int64_t second) KEEL_LAMBDA {
      // Two at once hide the latency of an activation.
      const FloatVec left = compute(first, Whole{});
      const FloatVec right = compute(second, Whole{});
      store(left, kFloats, out + first * sizeof(float));
      store(right, kFloats, out + second * sizeof(float));
    });
  }
  if (finish.stream) hwy::FlushStream();
}

/// The types are chosen for each block of four vectors, by branches that always go the same way.
template <Activation kActivation, bool kPerColumn>
void convert(const AffineRows rows, const Finish finish) {
  const Saturation saturation(finish);
  const int64_t step = lanes(kFloats);
  const int64_t in_bytes = bytes_of(finish.in_type);
  const int64_t out_bytes = bytes_of(finish.out_type);
  const bool may_be_nan = finish.in_type > Type::int16;
  // A short rest is cheaper by single vectors than as a block that overlaps the last.
  const int64_t rest = rows.columns & (4 * step - 1);
  const int64_t blocks_end = !kUnrolls                            ? 0
                             : rest > step && rows.columns > rest ? rows.columns
                                                                  : rows.columns - rest;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const std::byte* in = rows.in + row * rows.in_stride;
    std::byte* out = rows.out + row * rows.out_stride;
    const Line<kActivation, kPerColumn> line(rows, row, finish.scale);
    for (int64_t column = 0; kUnrolls && column < blocks_end; column += 4 * step) {
      const int64_t at = HWY_MIN(column, blocks_end - 4 * step);
      FloatVec a, b, c, d;
      load_four(finish.in_type, in + at * in_bytes, a, b, c, d);
      store_four(finish.out_type, may_be_nan, line(a, at), line(b, at + step),
                 line(c, at + 2 * step), line(d, at + 3 * step), out + at * out_bytes, saturation);
    }
    const auto single = [&](int64_t column, auto count) KEEL_LAMBDA {
      FloatVec values;
      with_type(finish.in_type, [&]<Type kType>() KEEL_LAMBDA {
        values = load_as_float<kType>(in, column, count);
      });
      values = line(values, column, count);
      with_type(finish.out_type, [&]<Type kType>() KEEL_LAMBDA {
        store_from_float<kType, Type::float32>(values, out, column, count, saturation);
      });
    };
    if (rows.columns < step) {
      single(0, rows.columns);
      continue;
    }
    for (int64_t column = blocks_end; column < rows.columns; column += step) {
      single(HWY_MIN(column, rows.columns - step), Whole{});
    }
  }
}

template <auto kByRow, auto kByColumn>
void either(const AffineRows& rows, const Finish& finish) {
  (rows.per_column ? kByColumn : kByRow)(rows, finish);
}

/// Streams each plane from its own first cache line on, with what compute(in, put) gives. Returns
/// where all planes have come to, which leaves more than a block.
template <int kStep, class Compute>
HWY_INLINE int64_t stream_pixels(const AffineRows& rows, bool caches_first, Compute compute) {
  const int64_t block = lanes(Bytes{});
  int64_t done = 0;
  const auto plane = [&](int index) KEEL_LAMBDA {
    return reinterpret_cast<float*>(rows.out + index * rows.out_stride);
  };
  const auto write = [&](int first, int last) KEEL_LAMBDA {
    const uintptr_t to_line = -reinterpret_cast<uintptr_t>(plane(first)) % 64 / sizeof(float);
    const int64_t start = done + static_cast<int64_t>(to_line);
    compute(rows.in + start * kStep, [&](int channel, int64_t pixel, FloatVec y) KEEL_LAMBDA {
      if (channel < first || channel > last) return;
      float* out = plane(channel) + start + pixel;
      channel == 0 && caches_first ? store(y, kFloats, out) : hn::Stream(y, kFloats, out);
    });
  };
  for (; done + 2 * block < rows.columns; done += block) {
    prefetch_ahead(rows.in + done * kStep, block * kStep);
    if (rows.out_stride % 64 == 0) {
      write(0, 2);
    } else {
      write(0, 0);
      write(1, 1);
      write(2, 2);
    }
  }
  hwy::FlushStream();
  return done;
}

template <int kStep, Type kOut>
void affine_pixels(const AffineRows rows, const Finish finish) {
  Coefficients by_channel[kPlanes];
  for (int channel = 0; channel < kPlanes; ++channel) {
    const int64_t at = channel * rows.coefficient_stride;
    by_channel[channel] = {rows.coefficients.centre[at], rows.coefficients.gain[at],
                           rows.coefficients.bias[at]};
  }
  const auto compute = [&](const std::byte* in, auto put) KEEL_LAMBDA {
    load_pixels<kStep>(in, [&](int channel, int64_t pixel, FloatVec x) KEEL_LAMBDA {
      const Coefficients own = by_channel[channel];
      put(channel, pixel,
          hn::MulAdd(hn::Sub(x, splat(own.centre)), splat(own.gain), splat(own.bias)));
    });
  };
  const auto convert = [&](const std::byte* in, std::byte* out, int64_t out_stride) KEEL_LAMBDA {
    compute(in, [&](int channel, int64_t pixel, FloatVec y) KEEL_LAMBDA {
      store_from_float<kOut, kOut>(y, out + channel * out_stride, pixel, Whole{}, Saturation({}));
    });
  };
  const auto convert_from = [&](int64_t pixel) KEEL_LAMBDA {
    prefetch_ahead(rows.in + pixel * kStep, lanes(Bytes{}) * kStep);
    convert(rows.in + pixel * kStep, rows.out + pixel * kBytes<kOut>, rows.out_stride);
  };

  int64_t done = 0;
  if constexpr (KEEL_X86 && kOut == Type::float32) {
    const bool has_aligned_values =
        (reinterpret_cast<uintptr_t>(rows.out) | rows.out_stride) % sizeof(float) == 0;
    if (finish.stream && rows.columns >= kFewestStreamed && has_aligned_values) {
      if (!is_whole_lines(rows.out, rows.out_stride)) convert_from(0);
      done = stream_pixels<kStep>(rows, finish.caches_third, compute);
    }
  }
  // The last pixel's fourth byte is not part of the view.
  const int64_t whole_pixels = rows.columns - (kStep - 3);
  done += for_overlapping(Bytes{}, whole_pixels - done,
                          [&](int64_t pixel) KEEL_LAMBDA { convert_from(done + pixel); });
  if (const int64_t left = rows.columns - done; left > 0) {
    constexpr int64_t kMostPixels = 4 * hn::MaxLanes(kFloats);
    std::byte in[kMostPixels * kStep] = {};
    Stored<kOut> out[3][kMostPixels];
    std::memcpy(in, rows.in + done * kStep, (left - 1) * kStep + 3);
    convert(in, reinterpret_cast<std::byte*>(out), sizeof(out[0]));
    for (int channel = 0; channel < 3; ++channel) {
      std::memcpy(rows.out + channel * rows.out_stride + done * kBytes<kOut>, out[channel],
                  left * kBytes<kOut>);
    }
  }
}

template <Type kOut>
void affine_any_pixels(const AffineRows& rows, int64_t step, const Finish& finish) {
  (step == 3 ? affine_pixels<3, kOut> : affine_pixels<4, kOut>)(rows, finish);
}

template <Activation kActivation>
void add_activation(Kernels& kernels) {
  constexpr auto kIndex = static_cast<size_t>(kActivation);
  kernels.activate[kIndex] = either<to_floats<Type::float32, kActivation, false>,
                                    to_floats<Type::float32, kActivation, true>>;
  kernels.convert[kIndex] = either<convert<kActivation, false>, convert<kActivation, true>>;
}

}  // namespace

void add_affine_kernels(Kernels& kernels) {
  for_types([&]<Type kType>(size_t index) {
    kernels.to_floats[index] =
        either<to_floats<kType, Activation::none, false>, to_floats<kType, Activation::none, true>>;
  });
  add_activation<Activation::none>(kernels);
  add_activation<Activation::relu>(kernels);
  add_activation<Activation::silu>(kernels);
  add_activation<Activation::gelu>(kernels);
  kernels.affine_pixels[static_cast<size_t>(Type::float32)] = affine_any_pixels<Type::float32>;
  kernels.affine_pixels[static_cast<size_t>(Type::float16)] = affine_any_pixels<Type::float16>;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
