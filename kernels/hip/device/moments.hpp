// Moments as sums of distances from a value of their own chunk: in integers for bytes, and else in
// float64. The sizes alone fix the order of all sums, so a run always gives the same bytes.
#pragma once

#include "hip/device/team.hpp"

namespace keel::hip {
namespace {

constexpr int kAhead = MomentsLaunch::kAhead;

/// What a thread sums, for each of its cells in turn.
enum { kDistances, kSquares, kCount, kSums };

/// A thread's rows of its cells.
struct Share {
  /// Calls load(offsets, ahead) for kAhead rows, and then use(ahead) for them, until none is left.
  template <class Load, class Use>
  __device__ __forceinline__ void for_rows(Load load, Use use) const {
    const Walk<2>& rows = job.rows;
    const uint32_t down = job.down.value;
    for (uint32_t row = first; row < rows.count; row += kAhead * down * job.chunks.value) {
      const auto has = [&](int ahead) { return row + ahead * down < rows.count; };
      if (rows.rank == 1) {
        Offsets<2> at;
        repeat<2>([&](int array) {
          at.values[array] = rows.origin[array] + row * rows.strides[0][array];
        });
        repeat<kAhead>([&](int ahead) {
          if (has(ahead)) load(at, ahead);
          repeat<2>([&](int array) { at.values[array] += down * rows.strides[0][array]; });
        });
      } else {
        repeat<kAhead>([&](int ahead) {
          if (has(ahead)) load(rows.at(row + ahead * down), ahead);
        });
      }
      repeat<kAhead>([&](int ahead) {
        if (has(ahead)) use(ahead);
      });
    }
  }

  const MomentsLaunch& job;
  const std::byte* in;
  const double* centres;
  uint32_t first;
};

/// For aligned packs, with nothing to leave out and no centres.
template <Type kType>
struct Packed {
  __device__ static void add(const Share& share, const double (&pivots)[kPack],
                             double (&sums)[kPack * kSums]) {
    constexpr bool kBytes = size_of(kType) == 1;
    using Word = std::conditional_t<size_of(kType) == 2, uint16_t, uint32_t>;
    using Pack = Adjacent<std::conditional_t<kBytes, uint8_t, Word>>;
    using Sum = std::conditional_t<kBytes, int32_t, double>;
    Pack packs[kAhead] = {};
    Sum distances[kPack] = {};
    Sum squares[kPack] = {};
    Sum own_pivots[kPack];
    repeat<kPack>([&](int lane) { own_pivots[lane] = static_cast<Sum>(pivots[lane]); });
    uint32_t count = 0;
    share.for_rows(
        [&](const Offsets<2>& at, int ahead) {
          packs[ahead] = *reinterpret_cast<const Pack*>(share.in + at[MomentsLaunch::kIn]);
        },
        [&](int ahead) {
          ++count;
          repeat<kPack>([&](int lane) {
            const uint32_t bits = packs[ahead][lane];
            const Sum value = kBytes ? Sum(to_integer(bits, kType)) : Sum(decode(bits, kType));
            const Sum distance = value - own_pivots[lane];
            distances[lane] += distance;
            if constexpr (kBytes) {
              squares[lane] += distance * distance;
            } else {
              squares[lane] = fma(distance, distance, squares[lane]);
            }
          });
        });
    repeat<kPack>([&](int lane) {
      sums[lane * kSums + kDistances] = distances[lane];
      sums[lane * kSums + kSquares] = squares[lane];
      sums[lane * kSums + kCount] = count;
    });
  }
};

/// For any cells.
struct Single {
  __device__ static void add(const Share& share, const double (&pivots)[kPack],
                             double (&sums)[kPack * kSums]) {
    const MomentsLaunch& job = share.job;
    repeat<kPack>([&](int lane) {
      if (lane >= job.width) return;
      uint32_t bits[kAhead] = {};
      double centres[kAhead] = {};
      double* own = sums + lane * kSums;
      share.for_rows(
          [&](const Offsets<2>& at, int ahead) {
            bits[ahead] = load_bits(share.in + at[job.kIn] + lane * size_of(job.type), job.type);
            centres[ahead] = job.centres != nullptr ? share.centres[at[job.kCentre]] : pivots[lane];
          },
          [&](int ahead) {
            if (job.has_padding && bits[ahead] == SampleLaunch::kPaddingMark) return;
            const double distance = decode(bits[ahead], job.type) - centres[ahead];
            own[kDistances] += distance;
            own[kSquares] = fma(distance, distance, own[kSquares]);
            ++own[kCount];
          });
    });
  }
};

template <class Cells>
KEEL_LEAN_KERNEL void take_moments(const MomentsLaunch job) {
  const uint32_t line = job.across.divide(threadIdx.x);
  const uint32_t time = job.down.divide(line);
  const uint32_t block = job.chunks.divide(blockIdx.x);
  const uint32_t chunk = blockIdx.x - block * job.chunks.value;
  const uint32_t step = (block * job.times + time - line) * job.across.value + threadIdx.x;
  const Team team{job.down.value, job.across.value, line - time * job.down.value,
                  time < job.times && step < job.cells.count};
  const auto cell = job.cells.at(team.active ? step : 0);
  const uint32_t first = chunk * kAhead * team.size;
  const Share share{job, job.in + cell[job.kIn],
                    job.centres != nullptr ? job.centres + cell[job.kCentre] : nullptr,
                    team.active ? first + team.place : job.rows.count};

  double pivots[kPack] = {};
  const bool needs_pivots = job.has_spread && job.centres == nullptr;
  if (needs_pivots && !job.has_padding) {
    const std::byte* row = share.in + job.rows.at(first)[job.kIn];
    uint32_t bits[kPack] = {};
    repeat<kPack>([&](int lane) {
      if (lane < job.width) bits[lane] = load_bits(row + lane * size_of(job.type), job.type);
    });
    repeat<kPack>([&](int lane) { pivots[lane] = decode(bits[lane], job.type); });
  }
  double sums[kPack * kSums];
  // Any value may be padding, so there a first pass finds the means, which are the pivots.
  for (bool seeks = needs_pivots && job.has_padding;; seeks = false) {
    repeat<kPack * kSums>([&](int at) { sums[at] = 0; });
    Cells::add(share, pivots, sums);
    team.sum(sums, job.width * kSums);
    if (!seeks) break;
    repeat<kPack>([&](int lane) {
      pivots[lane] =
          static_cast<float>(sums[lane * kSums + kDistances] / sums[lane * kSums + kCount]);
    });
  }

  if (!team.active || team.place != 0) return;
  repeat<kPack>([&](int lane) {
    if (lane >= job.width) return;
    const double* own = sums + lane * kSums;
    Partial partial{};
    if (own[kCount] > 0)
      partial = {from_pivot(own[kCount], pivots[lane], own[kDistances], own[kSquares]),
                 own[kCount]};
    job.partials[(int64_t{chunk} * job.cells.count + step) * job.width + lane] = partial;
  });
}

bool has_aligned_packs(const MomentsLaunch& launch) {
  uintptr_t offsets = reinterpret_cast<uintptr_t>(launch.in) + launch.rows.origin[launch.kIn];
  for (const Walk<2>* walk : {&launch.cells, &launch.rows}) {
    for (int axis = 0; axis < walk->rank; ++axis) offsets |= walk->strides[axis][launch.kIn];
  }
  return launch.width == kPack && offsets % (kPack * size_of(launch.type)) == 0;
}

}  // namespace

inline void start(const MomentsLaunch& launch, hipStream_t stream) {
  static constexpr std::array kByType = {
      take_moments<Packed<Type::uint8>>,   take_moments<Packed<Type::int8>>,
      take_moments<Packed<Type::uint16>>,  take_moments<Packed<Type::int16>>,
      take_moments<Packed<Type::float16>>, take_moments<Packed<Type::bfloat16>>,
      take_moments<Packed<Type::float32>>};
  start(has_aligned_packs(launch) && !launch.has_padding ? kByType[static_cast<size_t>(launch.type)]
                                                         : take_moments<Single>,
        launch.blocks() * kBlock, stream, launch);
}

}  // namespace keel::hip
