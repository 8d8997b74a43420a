#pragma once

#include <cstdint>
#include <functional>

/// From KEEL_TEST_WAVEFRONT: 32 or 64.
int wavefront();

/// Runs each thread of each block. It aborts if they wait for each other in vain.
void run_kernel(const std::function<void()>& kernel, uint32_t blocks, uint32_t threads);
