// Bilinear resizing of bytes, and colour conversion.
#include "cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;

HWY_INLINE PairVec pair_splat(float value) { return hn::Set(PairFloats{}, value); }

/// Stores three channels in a row of a job's output. For bytes, they are within its Saturation.
template <bool kToBytes, class Channel, class Count>
HWY_INLINE void store_channels(const PairRows& job, const Channel (&channels)[3], int64_t row,
                               int64_t column, Count count, PairVec a, PairVec b, PairVec c) {
  const auto to = [&](int channel, int64_t step) KEEL_LAMBDA {
    return channels[channel].out + row * job.out_stride + column * step;
  };
  if constexpr (!kToBytes) {
    store(a, PairFloats{}, to(0, sizeof(float)), count);
    store(b, PairFloats{}, to(1, sizeof(float)), count);
    store(c, PairFloats{}, to(2, sizeof(float)), count);
  } else {
    const hn::RebindToUnsigned<PairFloats> words;
    const auto round = [&](PairVec values) KEEL_LAMBDA {
      return hn::Add(hn::BitCast(words, hn::Add(values, pair_splat(kShifter))),
                     hn::Set(words, job.bytes.finish.zero_point));
    };
    const auto first = round(a), second = round(b), third = round(c);
    if (job.bytes.step == 3) {
      const bool reversed = channels[2].out < channels[0].out;
      return store_pixels(words, reversed ? third : first, second, reversed ? first : third,
                          to(1, 3) - 1, count);
    }
    const hn::Rebind<uint8_t, PairFloats> bytes;
    store(hn::TruncateTo(bytes, first), bytes, to(0, 1), count);
    store(hn::TruncateTo(bytes, second), bytes, to(1, 1), count);
    store(hn::TruncateTo(bytes, third), bytes, to(2, 1), count);
  }
}

/// The one or two source rows of an output row.
template <int kWindows>
class PairRow {
 public:
  HWY_INLINE PairRow(const PairRows& job, int64_t row) : job_(job) {
    const Taps::Run run = job.runs[row];
    upper_ = job.in + run.first * job.in_stride;
    lower_ = upper_ + (run.count - 1) * job.in_stride;
    next_ = job.in + job.runs[row + (row < job.later_rows ? 1 : 0)].first * job.in_stride;
    const float weight = job.run_weights[run.weights + run.count - 1];
    lower_weight_ = static_cast<int16_t>(HWY_MIN(weight * 0x1p15F, INT16_MAX));
  }

  [[nodiscard]] bool has_two() const { return upper_ != lower_; }

  /// For rows that are shorter than a window.
  void copy_to(std::byte* upper, std::byte* lower) {
    lower_ = static_cast<std::byte*>(std::memcpy(lower, lower_, job_.in_size));
    upper_ = static_cast<std::byte*>(std::memcpy(upper, upper_, job_.in_size));
  }

  /// Rows are too short and far apart for the processor to see them coming.
  HWY_INLINE void prefetch_next(int64_t column, bool two, int64_t gap = 0) const {
    for (int window = 0; window < kWindows; window += kPairWindows.bytes_read < 64 ? 2 : 1) {
      prefetch(next_ + gap + starts(column)[window]);
      if (two) prefetch(next_ + gap + job_.in_stride + starts(column)[window]);
    }
  }

  /// The blend of one byte of each pixel, times 2^kWeightBits.
  template <bool kTwoRows, bool kWords = false>
  HWY_INLINE PairVec sample(int64_t column, int16_t byte, int64_t gap = 0) const {
    const hn::RebindToSigned<PairFloats> ints;
    const Pairs pairs;
    const auto positions = load(pairs, job_.positions + 2 * column);
    const auto taps = [&](const std::byte* row) KEEL_LAMBDA {
      return pick_pairs<kWindows, kWords>(row + gap, starts(column), positions, byte);
    };
    const auto weights = load(pairs, job_.weights + 2 * column);
    if constexpr (!kTwoRows)
      return hn::ConvertTo(PairFloats{}, dot_pairs(ints, taps(upper_), weights));
    // The four weights add up exactly, so that a flat picture stays flat.
    const auto lower_weights = hn::MulFixedPoint15(weights, hn::Set(pairs, lower_weight_));
    return hn::ConvertTo(PairFloats{},
                         hn::Add(dot_pairs(ints, taps(upper_), hn::Sub(weights, lower_weights)),
                                 dot_pairs(ints, taps(lower_), lower_weights)));
  }

 private:
  [[nodiscard]] HWY_INLINE const int32_t* starts(int64_t column) const {
    return job_.starts + static_cast<uint64_t>(column) / kPairWindows.outputs * kWindows;
  }

  const PairRows& job_;
  const std::byte* upper_;
  const std::byte* lower_;
  const std::byte* next_;
  int16_t lower_weight_;
};

/// Calls body(std::bool_constant), so that the flag is a constant in it.
template <class Body>
HWY_INLINE void with_flag(bool flag, Body body) {
  flag ? body(std::true_type{}) : body(std::false_type{});
}

/// Calls body(std::integral_constant) with a count of windows that the target uses.
template <class Body>
HWY_INLINE void with_windows([[maybe_unused]] int windows, Body body) {
  if constexpr (kPairWindows.bytes_read > 1) {
    if (windows == 2) return body(std::integral_constant<int, 2>{});
    if (windows == 4) return body(std::integral_constant<int, 4>{});
  }
  body(std::integral_constant<int, 1>{});
}

template <int kWindows, int kChannels, bool kToBytes = false>
void blend_pairs(const PairRows& given) {
  const PairRows job = given;
  const Saturation limits(job.bytes.finish);
  std::byte short_rows[2][kPairWindows.bytes_read] = {};
  for (int64_t index = 0; index < job.rows; ++index) {
    PairRow<kWindows> row(job, index);
    const bool two = row.has_two();
    if (job.in_size < kPairWindows.bytes_read) row.copy_to(short_rows[0], short_rows[1]);
    with_flag(two, [&](auto two_rows) KEEL_LAMBDA {
      for_vectors(PairFloats{}, job.columns, [&](int64_t column, auto count) KEEL_LAMBDA {
        row.prefetch_next(column, two_rows);
        const auto sample = [&](int channel) KEEL_LAMBDA {
          const PairRows::Channel& own = job.channels[channel];
          const PairVec values =
              hn::MulAdd(row.template sample<two_rows>(column, kChannels == 1 ? 0 : own.byte),
                         pair_splat(own.gain), pair_splat(own.bias));
          if constexpr (!kToBytes) return values;
          return hn::Min(hn::Max(values, pair_splat(limits.lowest)), pair_splat(limits.highest));
        };
        const auto put = [&](int channel, PairVec values) KEEL_LAMBDA {
          store(values, PairFloats{},
                job.channels[channel].out + index * job.out_stride + column * sizeof(float), count);
        };
        // Stores come last, so that the channels can share their loads.
        const PairVec first = sample(0);
        if constexpr (kChannels == 3) {
          store_channels<kToBytes>(job, job.channels, index, column, count, first, sample(1),
                                   sample(2));
        } else {
          if constexpr (kChannels == 2) put(1, sample(1));
          put(0, first);
        }
      });
    });
  }
}

void any_blend_pairs(const PairRows& job) {
  with_windows(job.windows, [&](auto windows) {
    if (job.bytes.step != 0) return blend_pairs<windows, 3, true>(job);
    if (job.count == 1) return blend_pairs<windows, 1>(job);
    return job.count == 2 ? blend_pairs<windows, 2>(job) : blend_pairs<windows, 3>(job);
  });
}

/// Gives put the clamped R, G and B. Red has no U in it, and blue no V.
template <class D, class Put>
HWY_INLINE void yuv_to_rgb(D d, hn::Vec<D> y, hn::Vec<D> u, hn::Vec<D> v, const MixRow (&rows)[3],
                           Put put) {
  const auto mix = [&](int channel) KEEL_LAMBDA {
    const MixRow& row = rows[channel];
    auto sum = hn::MulAdd(y, hn::Set(d, row.weights[0]), hn::Set(d, row.weights[3]));
    if (channel != 0) sum = hn::MulAdd(u, hn::Set(d, row.weights[1]), sum);
    if (channel != 2) sum = hn::MulAdd(v, hn::Set(d, row.weights[2]), sum);
    return hn::Min(hn::Max(sum, hn::Set(d, row.lowest)), hn::Set(d, row.highest));
  };
  put(mix(0), mix(1), mix(2));
}

enum class Chroma { planes, words, other };

template <int kWindows, Chroma kChroma, bool kToBytes>
void blend_yuv(const PairRows& given_luma, const PairRows& given_chroma, const MixRow* given_rows) {
  constexpr bool kPlanar = kChroma == Chroma::planes;
  constexpr bool kWords = kChroma == Chroma::words;
  const PairRows luma = given_luma;
  const PairRows chroma = given_chroma;
  MixRow rows[3] = {given_rows[0], given_rows[1], given_rows[2]};
  for (MixRow& row : rows) {
    for (int input = 0; input < 3; ++input) row.weights[input] /= 1 << PairRows::kWeightBits;
    if constexpr (kToBytes) {
      const Saturation limits(luma.bytes.finish);
      row.lowest = HWY_MIN(HWY_MAX(row.lowest, limits.lowest), limits.highest);
      row.highest = HWY_MIN(HWY_MAX(row.highest, limits.lowest), limits.highest);
    }
  }
  for (int64_t index = 0; index < luma.rows; ++index) {
    const PairRow<kWindows> y(luma, index);
    const PairRow<kWindows> uv(chroma, index);
    with_flag(y.has_two(), [&](auto two_rows) KEEL_LAMBDA {
      PairVec ys, us, vs;
      const auto sample = [&](int64_t column) KEEL_LAMBDA {
        y.prefetch_next(column, two_rows);
        uv.prefetch_next(column, true);
        if constexpr (kPlanar) uv.prefetch_next(column, true, chroma.plane_gap);
        ys = y.template sample<two_rows>(column, 0);
        us = uv.template sample<true, kWords>(column, kPlanar ? 0 : chroma.channels[0].byte);
        vs = uv.template sample<true, kWords>(column, kPlanar ? 0 : chroma.channels[1].byte,
                                              kPlanar ? chroma.plane_gap : 0);
      };
      const auto convert = [&](int64_t column, auto count) KEEL_LAMBDA {
        yuv_to_rgb(PairFloats{}, ys, us, vs, rows, [&](auto... rgb) KEEL_LAMBDA {
          store_channels<kToBytes>(luma, rows, index, column, count, rgb...);
        });
      };
      // Each turn converts what the last one sampled, which halves the chain of dependent steps.
      const int64_t step = lanes(PairFloats{});
      int64_t column = 0;
      for (sample(0); column + step < luma.columns; column += step) {
        convert(column, Whole{});
        sample(column + step);
      }
      column + step == luma.columns ? convert(column, Whole{})
                                    : convert(column, luma.columns - column);
    });
  }
}

void any_blend_yuv(const PairRows& luma, const PairRows& chroma, const MixRow* rows) {
  with_windows(luma.windows, [&](auto windows) {
    with_flag(luma.bytes.step != 0, [&](auto to_bytes) {
      auto kernel = blend_yuv<windows, Chroma::other, to_bytes>;
      if (chroma.count == 1) kernel = blend_yuv<windows, Chroma::planes, to_bytes>;
      if constexpr (kPicksWords) {
        if (chroma.count == 2 && chroma.pixel_bytes == 2) {
          kernel = blend_yuv<windows, Chroma::words, to_bytes>;
        }
      }
      kernel(luma, chroma, rows);
    });
  });
}

template <int kRows>
void mix(const std::byte* const in[3], const MixRow* given, int64_t size) {
  MixRow rows[kRows];
  std::memcpy(rows, given, sizeof(rows));
  const std::byte *in0 = in[0], *in1 = in[1], *in2 = in[2];
  for_vectors(kFloats, size, [&](int64_t index, auto count) KEEL_LAMBDA {
    const FloatVec a = load_as_float<Type::float32>(in0, index, count);
    const FloatVec b = load_as_float<Type::float32>(in1, index, count);
    const FloatVec c = load_as_float<Type::float32>(in2, index, count);
    const auto put = [&](const MixRow& row, FloatVec values) KEEL_LAMBDA {
      store(values, kFloats, row.out + index * sizeof(float), count);
    };
    if constexpr (kRows == 3) {
      yuv_to_rgb(kFloats, a, b, c, rows, [&](auto red, auto green, auto blue) KEEL_LAMBDA {
        put(rows[0], red);
        put(rows[1], green);
        put(rows[2], blue);
      });
    } else {
      const float* weights = rows[0].weights;
      put(rows[0], hn::MulAdd(a, splat(weights[0]),
                              hn::MulAdd(b, splat(weights[1]), hn::Mul(c, splat(weights[2])))));
    }
  });
}

void any_mix(const std::byte* const in[3], const MixRow* rows, int count, int64_t size) {
  (count == 1 ? mix<1> : mix<3>)(in, rows, size);
}

}  // namespace

void add_sample_kernels(Kernels& kernels) {
  kernels.blend_pairs = any_blend_pairs;
  kernels.blend_yuv = any_blend_yuv;
  kernels.pair_windows = kPairWindows;
  kernels.mix = any_mix;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
