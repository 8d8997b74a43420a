// The memory floor: reads the input once and writes the output once, with no arithmetic.
// This file is built for the machine that it is built on.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <atomic>

#include "contenders.hpp"

namespace keel::bench {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// An operand as large as the input is read beside it.
template <bool kStream, bool kOperand>
HWY_ATTR void touch(const uint8_t* in, int64_t in_bytes, int64_t to_operand, uint8_t* out,
                    int64_t out_bytes) {
  const hn::ScalableTag<uint8_t> d;
  const auto step = static_cast<int64_t>(hn::Lanes(d));
  // Reads and writes take turns, a few lines at a time.
  const int64_t turns = std::max<int64_t>(1, std::min(in_bytes, out_bytes) / 256);
  const int64_t reads = in_bytes / turns / (2 * step) * 2 * step;
  const int64_t writes = out_bytes / turns / step * step;
  const uint8_t* in_end = in + in_bytes;
  const uint8_t* out_end = out + out_bytes;
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  for (int64_t turn = 1; turn <= turns; ++turn) {
    for (const uint8_t* end = turn < turns ? in + reads : in_end; in < end; in += 2 * step) {
      even = hn::Or(even, hn::Load(d, in));
      odd = hn::Or(odd, hn::Load(d, in + step));
      if (kOperand) even = hn::Or(even, hn::Load(d, in + to_operand));
      if (kOperand) odd = hn::Or(odd, hn::Load(d, in + to_operand + step));
    }
    for (const uint8_t* end = turn < turns ? out + writes : out_end; out < end; out += step) {
      if (kStream) {
        hn::Stream(hn::Or(even, odd), d, out);
      } else {
        hn::Store(hn::Or(even, odd), d, out);
      }
    }
  }
  if (kStream) hwy::FlushStream();
}

}  // namespace

void evict_input(const Stage& stage) {
  const int64_t bytes = stage.work.input_bytes();
  for (int64_t line = 0; line < bytes; line += 64) hwy::FlushCacheline(stage.input.as() + line);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void add_floor(const Stage& stage, Contenders& contenders) {
  const int64_t in_bytes = stage.work.input_bytes();
  const int64_t out_bytes = stage.work.output_bytes();
  const int64_t to_operand = stage.operand.as() - stage.input.as();
  for (const auto way : stage.work.operand_bytes() == in_bytes
                            ? std::array{touch<false, true>, touch<true, true>}
                            : std::array{touch<false, false>, touch<true, false>}) {
    contenders.push_back(
        {"floor",
         [=] { way(stage.input.as(), in_bytes, to_operand, stage.output.as(), out_bytes); },
         [] { return nullptr; }});
  }
}

}  // namespace keel::bench
