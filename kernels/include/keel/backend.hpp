#pragma once

#include <array>
#include <vector>

#include "keel/device.hpp"

namespace keel {

enum class Backend { automatic, scalar, sse4, avx2, avx512, neon, rvv, hip };

inline constexpr std::array kBackendNames = {"auto",   "scalar", "sse4", "avx2",
                                             "avx512", "neon",   "rvv",  "hip"};

constexpr const char* name(Backend backend) { return kBackendNames[static_cast<size_t>(backend)]; }

/// The CPU backends that this build can run on this machine, the best one last.
KEEL_API std::vector<Backend> available_backends();

/// The GPUs that Backend::hip can use; none without its module. This starts the GPU's runtime.
KEEL_API int count_devices();

/// Where an operation runs.
struct Execution {
  Backend backend = Backend::automatic;
  /// An upper limit; 0 is the core count. The result never depends on it.
  int threads = 0;
  /// For Backend::hip, which is also what automatic then means; by default, Device::open().
  std::shared_ptr<Device> device{};

  bool operator==(const Execution&) const = default;
};

}  // namespace keel
