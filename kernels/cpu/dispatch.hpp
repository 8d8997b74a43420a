#pragma once

#include "cpu/simd/kernels.hpp"

namespace keel::cpu {

/// Throws, listing the backends that are present, if this one is not.
const Kernels& kernels_for(Backend backend);

}  // namespace keel::cpu
