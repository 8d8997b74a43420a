#include "cpu/dispatch.hpp"

#include <sys/auxv.h>

#include "core/job.hpp"

namespace keel::cpu {

// Each is defined by simd/table.cpp, where that instruction set was built.
// clang-format off
namespace scalar { Kernels make_kernels(); }
namespace sse4 { Kernels make_kernels(); }
namespace avx2 { Kernels make_kernels(); }
namespace avx512 { Kernels make_kernels(); }
namespace neon { Kernels make_kernels(); }
namespace rvv { Kernels make_kernels(); }
// clang-format on

namespace {

std::vector<Kernels> detect() {
  std::vector<Kernels> present{scalar::make_kernels()};
#ifdef KEEL_HAS_SSE4
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return present;
  present.push_back(sse4::make_kernels());
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return present;
  }
  present.push_back(avx2::make_kernels());
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512cd")) {
    present.push_back(avx512::make_kernels());
  }
#elif defined(KEEL_HAS_NEON) && defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0) present.push_back(neon::make_kernels());
#elif defined(KEEL_HAS_NEON)
  constexpr unsigned long kNeeded = HWCAP_ARM_NEON | HWCAP_ARM_VFPv4;
  if ((getauxval(AT_HWCAP) & kNeeded) == kNeeded) present.push_back(neon::make_kernels());
#elif defined(KEEL_HAS_RVV)
  if ((getauxval(AT_HWCAP) >> ('V' - 'A') & 1) != 0) present.push_back(rvv::make_kernels());
#endif
  return present;
}

const std::vector<Kernels>& present() {
  static const std::vector<Kernels> kPresent = detect();
  return kPresent;
}

}  // namespace

const Kernels& kernels_for(Backend backend) {
  if (backend == Backend::automatic) return present().back();
  for (const Kernels& kernels : present()) {
    if (kernels.backend == backend) return kernels;
  }
  refuse_backend(backend, "this processor or this build lacks it");
}

}  // namespace keel::cpu

std::vector<keel::Backend> keel::available_backends() {
  std::vector<Backend> backends;
  for (const cpu::Kernels& kernels : cpu::present()) backends.push_back(kernels.backend);
  return backends;
}
