// Weighted sums of rows, which resize any type with any filter.
#include "cpu/simd/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace keel::cpu::KEEL_BACKEND {
namespace {

constexpr Floats kFloats;

/// The most taps that are added in one chain.
constexpr int32_t kPart = 24;

/// The taps of one output of a Blend.
struct Tapped {
  const std::byte* in;
  int64_t stride;
  const float* weights;
};

/// Calls put(column, first tap, weighted distances from it) for some vectors, with the taps from
/// `first` to `end`. Distances keep a flat picture exactly flat.
template <Type kType, int kVectors, class Count, class Put>
HWY_INLINE void weigh(const Tapped taps, int32_t first, int32_t end, int64_t column, Count count,
                      Put put) {
  const int64_t step = lanes(kFloats);
  FloatVec sum0 = splat(0.0F), sum1 = sum0, sum2 = sum0, sum3 = sum0;
  FloatVec base0 = sum0, base1 = sum0, base2 = sum0, base3 = sum0;
  const auto each = [&](auto body) KEEL_LAMBDA {
    body(column, base0, sum0);
    if constexpr (kVectors > 1) body(column + step, base1, sum1);
    if constexpr (kVectors > 2) body(column + 2 * step, base2, sum2);
    if constexpr (kVectors > 3) body(column + 3 * step, base3, sum3);
  };
  each([&](int64_t at, FloatVec& base, FloatVec&)
           KEEL_LAMBDA { base = load_as_float<kType>(taps.in, at, count); });
  for (int32_t index = first; index < end; ++index) {
    each([&](int64_t at, FloatVec& base, FloatVec& sum) KEEL_LAMBDA {
      const FloatVec tap = load_as_float<kType>(taps.in + index * taps.stride, at, count);
      sum = hn::MulAdd(hn::Sub(tap, base), splat(taps.weights[index]), sum);
    });
  }
  each(put);
}

template <Type kType>
void blend(const Blend& given) {
  const Blend job = given;
  for (int64_t output = 0; output < job.outputs; ++output) {
    const Taps::Run run = job.runs[output];
    const Tapped taps{job.in + run.first * job.in_stride, job.in_stride, job.weights + run.weights};
    float* out = job.out + output * job.out_stride;
    int64_t done = 0;
    const auto in_strips = [&]<int kVectors>() KEEL_LAMBDA {
      const int64_t width = kVectors * lanes(kFloats);
      for (; done + width <= job.columns; done += width) {
        weigh<kType, kVectors>(taps, 1, run.count, done, Whole{},
                               [&](int64_t at, FloatVec base, FloatVec sum)
                                   KEEL_LAMBDA { store(hn::Add(sum, base), kFloats, out + at); });
      }
    };
    if constexpr (kUnrolls) {
      if (run.count <= 1 + kPart) {
        in_strips.template operator()<4>();
        if constexpr (kType == Type::float32) {
          in_strips.template operator()<3>();
          in_strips.template operator()<2>();
          in_strips.template operator()<1>();
        }
      }
    }
    // Longer runs are summed in parts, with Kahan's correction between them.
    for_vectors(kFloats, job.columns - done, [&](int64_t index, auto count) KEEL_LAMBDA {
      FloatVec sum = splat(0.0F), lost = sum, first_tap = sum;
      for (int32_t first = 1; first == 1 || first < run.count; first += kPart) {
        weigh<kType, 1>(taps, first, HWY_MIN(first + kPart, run.count), done + index, count,
                        [&](int64_t, FloatVec base, FloatVec part) KEEL_LAMBDA {
                          const FloatVec term = hn::Sub(part, lost);
                          const FloatVec next = hn::Add(sum, term);
                          lost = hn::Sub(hn::Sub(next, sum), term);
                          sum = next;
                          first_tap = base;
                        });
      }
      store(hn::Add(sum, first_tap), kFloats, out + done + index, count);
    });
  }
}

#if KEEL_PACKS
void blend_bytes(const Blend& given, const ShortWeights* weights) {
  const Blend job = given;
  for (int64_t output = 0; output < job.outputs; ++output) {
    const Taps::Run run = job.runs[output];
    const std::byte* in = job.in + run.first * job.in_stride;
    for_vectors(Bytes{}, job.columns, [&](int64_t column, auto count) KEEL_LAMBDA {
      const auto tap = [&](int32_t index) KEEL_LAMBDA {
        const std::byte* from = in + index * job.in_stride + column;
        // The next strip. There are too many rows for the processor to follow.
        prefetch(from + job.columns);
        return load(Bytes{}, from, count);
      };
      IntVec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
      for (int32_t index = 0; index < run.count; index += 2) {
        int32_t pair = 0;
        std::memcpy(&pair, weights[output].values + index, sizeof(pair));
        add_weighed(tap(index), tap(HWY_MIN(index + 1, run.count - 1)), pair, sums);
      }
      order_blocks(sums);
      for (int64_t part = 0; part < 4; ++part) {
        store(hn::Mul(hn::ConvertTo(kFloats, sums[part]), splat(weights[output].unit)), kFloats,
              job.out + output * job.out_stride + column + part * lanes(kFloats));
      }
    });
  }
}
#endif

}  // namespace

void add_blend_kernels(Kernels& kernels) {
  for_types([&]<Type kType>(size_t index) { kernels.blend[index] = blend<kType>; });
#if KEEL_PACKS
  kernels.blend_bytes = blend_bytes;
#endif
}

}  // namespace keel::cpu::KEEL_BACKEND
HWY_AFTER_NAMESPACE();
