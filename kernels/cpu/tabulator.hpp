// A function from bytes to bytes has only 256 results, so a long run can look them up.
#pragma once

#include <optional>

#include "core/nest.hpp"
#include "cpu/simd/kernels.hpp"

namespace keel::cpu {

/// Loops through the input, the output and the parameters of such a function.
class Tabulator {
 public:
  /// Empty unless the bytes lie in long runs, along which the parameters have a short period.
  static std::optional<Tabulator> of(Nest<3> loops) {
    loops.simplify();
    if (loops.rank() == 0) return std::nullopt;
    const Axis period = loops[0].stride[kParameters] == 0 ? Axis{1, {1, 1, 0}} : loops.take(0);
    const Axis run = loops.take(0);
    // Padded rows share their tables.
    const int64_t rows = loops.rank() > 0 && loops[0].stride[kParameters] == 0 ? loops[0].size : 1;
    const bool suits = period.size <= ByteTables::kLongestPeriod && period.stride[kIn] == 1 &&
                       period.stride[kOut] == 1 && run.size >= kShortestRun &&
                       run.size * rows >= 2 * ByteTables::kSize &&
                       run.stride == Nest<3>::Offsets{period.size, period.size, 0};
    return suits ? std::optional(Tabulator(period, run.size * period.size, loops)) : std::nullopt;
  }

  /// compute(offset of the parameters, in, out) must give the function of ByteTables::kSize bytes.
  template <class Compute>
  void run(const Kernels& kernels, const std::byte* in, std::byte* out,
           const Compute& compute) const {
    ByteTables tables;
    std::optional<int64_t> tabulated;
    runs_.for_each([&](const auto& at) {
      for (int64_t turn = 0; tabulated != at[kParameters] && turn < period_.size; ++turn) {
        compute(at[kParameters] + turn * period_.stride[kParameters], kEveryByte.data(),
                tables.results[turn]);
      }
      tabulated = at[kParameters];
      kernels.look_up[period_.size - 1](tables, in + at[kIn], out + at[kOut], length_);
    });
  }

 private:
  using Axis = Nest<3>::Axis;

  enum : size_t { kIn, kOut, kParameters };

  static constexpr int64_t kShortestRun = 64;
  static constexpr auto kEveryByte = [] {
    std::array<std::byte, ByteTables::kSize> bytes{};
    for (size_t value = 0; value < bytes.size(); ++value)
      bytes[value] = static_cast<std::byte>(value);
    return bytes;
  }();

  Tabulator(const Axis& period, int64_t length, const Nest<3>& runs)
      : period_(period), length_(length), runs_(runs) {}

  Axis period_;
  int64_t length_;
  Nest<3> runs_;
};

}  // namespace keel::cpu
