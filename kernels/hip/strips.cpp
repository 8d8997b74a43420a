#include "hip/strips.hpp"

#include <numeric>

namespace keel::hip {
namespace {

using Loops = Nest<Strips::kArrays>;

/// A pack for each lane of the widest wavefront.
constexpr int64_t kLeastPitch = 64 * kPack;
/// Strips grow only while there are this many, which fill a large GPU.
constexpr int64_t kWantedThreads = 1 << 18;
constexpr int64_t kMostBatches = 4;

/// Whether strips should go along the inner axis. Going across it keeps packs full and aligned,
/// and the values of a broadcast row in registers.
bool stands_alone(const Loops& nest) {
  if (nest.rank() < 2) return true;
  const auto& [size, stride] = nest[0];
  if (size < 64) return false;
  return nest[1].size < kPack * kBatch || (size >= 1024 && size % kPack == 0 && stride[2] == 0);
}

}  // namespace

Strips::Strips(Loops nest) {
  nest.simplify();
  const bool alone = stands_alone(nest);
  const Loops::Axis inner = alone ? Loops::Axis{1, {}} : nest.take(0);
  const Loops::Axis outer = nest.take(0);
  const int64_t line = inner.size * outer.size;

  // A pitch of whole memory sectors is better, if the line has room for it.
  const int64_t sectors = std::lcm(inner.size, 32);
  const int64_t unit = sectors * kBatch <= line ? sectors : std::lcm(inner.size, kPack);
  const int64_t rows = round_up(std::min(kLeastPitch, divide_up(line, kBatch)), unit) / inner.size;
  pitch = static_cast<uint32_t>(rows * inner.size);
  packs = Divisor(divide_up(std::min<int64_t>(pitch, line), kPack));
  row = Divisor(inner.size);
  length = static_cast<uint32_t>(line);
  for (size_t array = 0; array < kArrays; ++array) {
    starts.origin[array] = nest.origin[array];
    step[array] = (alone ? outer : inner).stride[array];
    gap[array] = outer.stride[array] - inner.size * step[array];
    jump[array] = rows * outer.stride[array];
  }

  int64_t values = line;
  for (size_t axis = 0; axis < nest.rank(); ++axis) values *= nest[axis].size;
  const int64_t repeats =
      kBatch * std::clamp<int64_t>(values / (kWantedThreads * kPack * kBatch), 1, kMostBatches);
  span = static_cast<uint32_t>(std::min(repeats * pitch, line));

  // Threads that read the same part of the input stay together, so that it is fetched once.
  const auto add_axes = [&](bool near) {
    for (size_t axis = 0; axis < nest.rank(); ++axis) {
      const auto& [size, stride] = nest[axis];
      if ((std::abs(stride[1]) < std::abs(step[1])) == near)
        starts.add({size, {stride[0], stride[1], stride[2], 0}});
    }
  };
  add_axes(true);
  starts.add(
      {divide_up(line, span), {repeats * jump[0], repeats * jump[1], repeats * jump[2], span}});
  add_axes(false);
}

}  // namespace keel::hip
