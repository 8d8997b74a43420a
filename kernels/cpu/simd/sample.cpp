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
      const auto part = [&](int32_t first) KEEL_LAMBDA {
        const int32_t end = HWY_MIN(first + kPart, run.count);
        FloatVec sum = splat(0.0F);
        for (int32_t tap = first; tap < end; ++tap) {
          const FloatVec values = load_as_float<kType>(in + tap * job.in_stride, column, count);
          sum = hn::MulAdd(values, splat(weights[tap]), sum);
        }
        return sum;
      };
      FloatVec sum = part(0);
      FloatVec lost = splat(0.0F);
      for (int32_t first = kPart; first < run.count; first += kPart) {
        const FloatVec term = hn::Sub(part(first), lost);
        const FloatVec next = hn::Add(sum, term);
        lost = hn::IfThenElseZero(hn::IsFinite(next), hn::Sub(hn::Sub(next, sum), term));
        sum = next;
      }
      store(sum, kFloats, out + column, count);
    });
  }
}

template <int kWindows, int kChannels, bool kTwoRows>
void blend_pairs(const PairRow row) {
  const Blocks floats;
  const BlockBytes bytes;
  const hn::Repartition<int16_t, Blocks> shorts;
  constexpr float kUnit = 1.0F / (1 << PairRow::kWeightBits);
  const auto upper_weight = hn::Set(floats, kUnit);
  const auto lower_weight = hn::Set(floats, row.lower_weight * kUnit);

  for (int64_t column = 0; column < row.columns; column += lanes(floats)) {
    const int64_t entry = (column & -16) * kWindows + (column & 15);
    const auto weights = load(shorts, row.weights + 2 * column);
    const auto across = [&](const std::byte* line, int channel) KEEL_LAMBDA {
      auto taps = hn::Zero(bytes);
      HWY_UNROLL(4)
      for (int window = 0; window < kWindows; ++window) {
        const auto positions = hn::Add(load(bytes, row.positions + entry + 16 * window),
                                       hn::Set(bytes, row.channel_bytes[channel]));
        const auto blocks = load_blocks(line, row.starts + entry / 4 + 4 * window);
        taps = hn::Or(taps, hn::TableLookupBytesOr0(blocks, positions));
      }
      return dot_pairs(hn::RebindToSigned<Blocks>{}, hn::BitCast(shorts, taps), weights);
    };
    const auto sample = [&](int channel) KEEL_LAMBDA {
      const auto upper = across(row.upper, channel);
      const auto value = hn::Mul(hn::ConvertTo(floats, upper), upper_weight);
      if constexpr (!kTwoRows) return value;
      const auto rise = hn::Sub(across(row.lower, channel), upper);
      return hn::MulAdd(hn::ConvertTo(floats, rise), lower_weight, value);
    };
    // Stores come last, so that the channels can share their loads.
    const auto first = sample(0);
    const auto second = kChannels > 1 ? sample(1) : first;
    const auto third = kChannels > 2 ? sample(2) : first;
    store(first, floats, row.out[0] + column);
    if constexpr (kChannels > 1) store(second, floats, row.out[1] + column);
    if constexpr (kChannels > 2) store(third, floats, row.out[2] + column);
  }
}

/// Calls the blend_pairs whose template arguments are the row's.
template <int... kChosen>
void any_blend_pairs(const PairRow& row) {
  if constexpr (sizeof...(kChosen) == 0) {
    if (row.windows == 1) return any_blend_pairs<1>(row);
    return row.windows == 2 ? any_blend_pairs<2>(row) : any_blend_pairs<4>(row);
  } else if constexpr (sizeof...(kChosen) == 1) {
    if (row.channels == 1) return any_blend_pairs<kChosen..., 1>(row);
    return row.channels == 2 ? any_blend_pairs<kChosen..., 2>(row)
                             : any_blend_pairs<kChosen..., 3>(row);
  } else {
    return row.upper == row.lower ? blend_pairs<kChosen..., false>(row)
                                  : blend_pairs<kChosen..., true>(row);
  }
}

void mix(const Mix& given, float* const in[3], float* const out[3], int64_t size) {
  const Mix matrix = given;
  const float *in0 = in[0], *in1 = in[1], *in2 = in[2];
  float *out0 = out[0], *out1 = out[1], *out2 = out[2];
  for_vectors(kFloats, size, [&](int64_t index, auto count) KEEL_LAMBDA {
    const FloatVec a = load(kFloats, in0 + index, count);
    const FloatVec b = load(kFloats, in1 + index, count);
    const FloatVec c = load(kFloats, in2 + index, count);
    const auto put = [&](const float* weights, float* to) KEEL_LAMBDA {
      if (to == nullptr) return;
      FloatVec sum = hn::MulAdd(a, splat(weights[0]), splat(weights[3]));
      sum = hn::MulAdd(c, splat(weights[2]), hn::MulAdd(b, splat(weights[1]), sum));
      if (matrix.lowest < matrix.highest) {
        sum = hn::Min(hn::Max(sum, splat(matrix.lowest)), splat(matrix.highest));
      }
      store(sum, kFloats, to + index, count);
    };
    put(matrix.rows[0], out0);
    put(matrix.rows[1], out1);
    put(matrix.rows[2], out2);
  });
}

}  // namespace

void add_sample_kernels(Kernels& kernels) {
  for_types([&]<Type kType>(size_t index) { kernels.blend[index] = blend<kType>; });
  kernels.blend_pairs = any_blend_pairs<>;
  kernels.mix = mix;
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
