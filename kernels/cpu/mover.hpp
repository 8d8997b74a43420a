#pragma once

#include "core/nest.hpp"
#include "cpu/scratch.hpp"

namespace keel::cpu {

/// Copies values of `size` bytes between any two layouts. The loops step through `to`, then `from`.
void move_values(const Kernels& kernels, int64_t size, Nest<2> loops, std::byte* to,
                 const std::byte* from);

}  // namespace keel::cpu
