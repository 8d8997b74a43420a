// Resizing and colour conversion.
#include "cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;

template <Type kType>
void blend(const Blend& given) {
  // Longer runs are summed in parts, with Kahan's correction between them.
  constexpr int32_t kPart = 24;
  const Blend job = given;
  for (int64_t output = 0; output < job.outputs; ++output) {
    const Taps::Run run = job.runs[output];
    const std::byte* in = job.in + run.first * job.in_stride;
    const float* weights = job.weights + run.weights;
    float* out = job.out + output * job.out_stride;
    for_vectors(kFloats, job.columns, [&](int64_t column, auto count) KEEL_LAMBDA {
      const auto tap = [&](int32_t index) KEEL_LAMBDA {
        return load_as_float<kType>(in + index * job.in_stride, column, count);
      };
      // Distances from the first tap keep a flat picture exactly flat.
      const FloatVec base = tap(0);
      const auto part = [&](int32_t first) KEEL_LAMBDA {
        const int32_t end = HWY_MIN(first + kPart, run.count);
        FloatVec sum = splat(0.0F);
        for (int32_t index = first; index < end; ++index) {
          sum = hn::MulAdd(hn::Sub(tap(index), base), splat(weights[index]), sum);
        }
        return sum;
      };
      FloatVec sum = part(1);
      FloatVec lost = splat(0.0F);
      for (int32_t first = 1 + kPart; first < run.count; first += kPart) {
        const FloatVec term = hn::Sub(part(first), lost);
        const FloatVec next = hn::Add(sum, term);
        lost = hn::Sub(hn::Sub(next, sum), term);
        sum = next;
      }
      sum = hn::Add(sum, base);
      store(sum, kFloats, out + column, count);
    });
  }
}

HWY_INLINE PairVec pair_splat(float value) { return hn::Set(PairFloats{}, value); }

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
  HWY_INLINE void prefetch(int64_t column, bool two, int64_t gap = 0) const {
    for (int window = 0; KEEL_X86 && window < kWindows;
         window += kPairWindows.bytes_read < 64 ? 2 : 1) {
      hwy::Prefetch(next_ + gap + starts(column)[window]);
      if (two) hwy::Prefetch(next_ + gap + job_.in_stride + starts(column)[window]);
    }
  }

  /// The blend of one byte of each pixel, times 2^kWeightBits.
  template <bool kTwoRows>
  HWY_INLINE PairVec sample(int64_t column, uint16_t byte, int64_t gap = 0) const {
    const hn::RebindToSigned<PairFloats> ints;
    const Pairs pairs;
    const auto positions = hn::Add(load(pairs, job_.positions + 2 * column), hn::Set(pairs, byte));
    const auto taps = [&](const std::byte* row) KEEL_LAMBDA {
      return pick_pairs<kWindows>(row + gap, starts(column), positions);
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

template <int kWindows, int kChannels>
void blend_pairs(const PairRows& given) {
  const PairRows job = given;
  std::byte short_rows[2][kPairWindows.bytes_read] = {};
  for (int64_t index = 0; index < job.rows; ++index) {
    PairRow<kWindows> row(job, index);
    const bool two = row.has_two();
    if (job.in_size < kPairWindows.bytes_read) row.copy_to(short_rows[0], short_rows[1]);
    with_flag(two, [&](auto two_rows) KEEL_LAMBDA {
      for_vectors(PairFloats{}, job.columns, [&](int64_t column, auto count) KEEL_LAMBDA {
        row.prefetch(column, two_rows);
        const auto sample = [&](int channel) KEEL_LAMBDA {
          return row.template sample<two_rows>(column,
                                               kChannels == 1 ? 0 : job.channels[channel].byte);
        };
        const auto put = [&](int channel, PairVec sum) KEEL_LAMBDA {
          const PairRows::Channel& own = job.channels[channel];
          store(hn::MulAdd(sum, pair_splat(own.gain), pair_splat(own.bias)), PairFloats{},
                own.out + index * job.out_stride + column * sizeof(float), count);
        };
        // Stores come last, so that the channels can share their loads.
        const PairVec first = sample(0);
        const PairVec second = kChannels > 1 ? sample(1) : first;
        if constexpr (kChannels > 2) put(2, sample(2));
        if constexpr (kChannels > 1) put(1, second);
        put(0, first);
      });
    });
  }
}

void any_blend_pairs(const PairRows& job) {
  with_windows(job.windows, [&](auto windows) {
    if (job.count == 1) return blend_pairs<windows, 1>(job);
    return job.count == 2 ? blend_pairs<windows, 2>(job) : blend_pairs<windows, 3>(job);
  });
}

/// Gives put(row, values) the clamped R, G and B. Red has no U in it, and blue no V.
template <class D, class Put>
HWY_INLINE void yuv_to_rgb(D d, hn::Vec<D> y, hn::Vec<D> u, hn::Vec<D> v, const MixRow (&rows)[3],
                           Put put) {
  HWY_UNROLL(3)
  for (int channel = 0; channel < 3; ++channel) {
    const MixRow& row = rows[channel];
    auto sum = hn::MulAdd(y, hn::Set(d, row.weights[0]), hn::Set(d, row.weights[3]));
    if (channel != 0) sum = hn::MulAdd(u, hn::Set(d, row.weights[1]), sum);
    if (channel != 2) sum = hn::MulAdd(v, hn::Set(d, row.weights[2]), sum);
    put(row, hn::Min(hn::Max(sum, hn::Set(d, row.lowest)), hn::Set(d, row.highest)));
  }
}

template <int kWindows, bool kPlanar>
void blend_yuv(const PairRows& given_luma, const PairRows& given_chroma, const MixRow* given_rows) {
  const PairRows luma = given_luma;
  const PairRows chroma = given_chroma;
  MixRow rows[3] = {given_rows[0], given_rows[1], given_rows[2]};
  for (MixRow& row : rows) {
    for (int input = 0; input < 3; ++input) row.weights[input] /= 1 << PairRows::kWeightBits;
  }
  for (int64_t index = 0; index < luma.rows; ++index) {
    const PairRow<kWindows> y(luma, index);
    const PairRow<kWindows> uv(chroma, index);
    with_flag(y.has_two(), [&](auto two_rows) KEEL_LAMBDA {
      PairVec ys, us, vs;
      const auto sample = [&](int64_t column) KEEL_LAMBDA {
        y.prefetch(column, two_rows);
        uv.prefetch(column, true);
        if constexpr (kPlanar) uv.prefetch(column, true, chroma.plane_gap);
        ys = y.template sample<two_rows>(column, 0);
        us = uv.template sample<true>(column, kPlanar ? 0 : chroma.channels[0].byte);
        vs = uv.template sample<true>(column, kPlanar ? 0 : chroma.channels[1].byte,
                                      kPlanar ? chroma.plane_gap : 0);
      };
      const auto convert = [&](int64_t column, auto count) KEEL_LAMBDA {
        yuv_to_rgb(PairFloats{}, ys, us, vs, rows,
                   [&](const MixRow& row, PairVec values) KEEL_LAMBDA {
                     store(values, PairFloats{},
                           row.out + index * luma.out_stride + column * sizeof(float), count);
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
    (chroma.count == 1 ? blend_yuv<windows, true> : blend_yuv<windows, false>)(luma, chroma, rows);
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
      yuv_to_rgb(kFloats, a, b, c, rows, put);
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
  for_types([&]<Type kType>(size_t index) { kernels.blend[index] = blend<kType>; });
  kernels.blend_pairs = any_blend_pairs;
  kernels.blend_yuv = any_blend_yuv;
  kernels.pair_windows = kPairWindows;
  kernels.mix = any_mix;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
