#include "cpu/mover.hpp"

namespace keel::cpu {

void move_values(const Kernels& kernels, int64_t size, Nest<2> loops, std::byte* to,
                 const std::byte* from) {
  enum : size_t { kTo, kFrom };
  loops.simplify();
  // The kernel takes two axes: the innermost of each side, with the longer one as its columns.
  const auto depth = [&](size_t axis) {
    return static_cast<uint64_t>(std::abs(loops[axis].stride[kFrom])) - 1;
  };
  size_t innermost = 0;
  for (size_t axis = 1; axis < loops.rank(); ++axis) {
    if (depth(axis) < depth(innermost)) innermost = axis;
  }
  const bool in_pixels = loops.rank() > 1 && loops[0].size <= 4 && loops[1].size > loops[0].size;
  auto rows = loops.take(in_pixels || innermost == 0 ? 1 : innermost);
  auto columns = loops.take(0);
  if (in_pixels) std::swap(rows, columns);
  loops.for_each([&](const auto& at) {
    kernels.copy[size - 1]({from + at[kFrom], columns.stride[kFrom], rows.stride[kFrom]},
                           {to + at[kTo], columns.stride[kTo], rows.stride[kTo]}, rows.size,
                           columns.size);
  });
}

}  // namespace keel::cpu
