// A GPU's threads as fibers. Each runs on until it meets a barrier or a shuffle, and blocks take
// their threads forwards and backwards in turn, so that a missing barrier changes the result.
#include "threads.hpp"

#include <hip/hip_runtime.h>

#include <boost/context/fiber.hpp>
#include <iostream>
#include <vector>

dim3 blockIdx;
dim3 threadIdx;

namespace {

using boost::context::fiber;

struct Thread {
  fiber own;
  fiber scheduler;
  bool finished = true;
  uint64_t barriers = 0;
  uint64_t shuffles = 0;
  /// What it gave to its last two shuffles, since it can be only one ahead of its wavefront.
  double given[2] = {};
};

std::vector<Thread> block(1024);
const std::function<void()>* current = nullptr;
uint32_t block_size = 0;
uint64_t progress = 0;

void yield(Thread& thread) { thread.scheduler = std::move(thread.scheduler).resume(); }

/// Waits until some threads have come as far as this one.
void meet(uint32_t first, uint32_t end, uint64_t Thread::* count) {
  Thread& self = block[threadIdx.x];
  ++(self.*count);
  ++progress;
  for (uint32_t other = first; other < end; ++other) {
    while (block[other].*count < self.*count) yield(self);
  }
}

void resume(uint32_t index) {
  Thread& thread = block[index];
  if (!thread.own) {
    thread.own = fiber([&thread](fiber&& scheduler) -> fiber {
      for (thread.scheduler = std::move(scheduler);; yield(thread)) {
        (*current)();
        thread.finished = true;
        ++progress;
      }
    });
  }
  threadIdx.x = index;
  thread.own = std::move(thread.own).resume();
}

void run_block() {
  for (uint32_t index = 0; index < block_size; ++index) {
    block[index].finished = false;
    block[index].barriers = block[index].shuffles = 0;
  }
  for (bool running = true; running;) {
    const uint64_t before = progress;
    running = false;
    for (uint32_t step = 0; step < block_size; ++step) {
      const uint32_t index = blockIdx.x % 2 == 0 ? step : block_size - 1 - step;
      if (!block[index].finished) resume(index);
      running = running || !block[index].finished;
    }
    if (progress == before) {
      std::cerr << "Some threads skipped a barrier or a shuffle that others wait at\n";
      std::abort();
    }
  }
}

}  // namespace

int wavefront() {
  static const int kWidth = std::stoi(std::getenv("KEEL_TEST_WAVEFRONT"));
  return kWidth;
}

void run_kernel(const std::function<void()>& kernel, uint32_t blocks, uint32_t threads) {
  current = &kernel;
  block_size = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block();
}

void __syncthreads() {
  meet(0, block_size, &Thread::barriers);
}  // NOLINT(bugprone-reserved-identifier)

double __shfl_down(double value, int distance, int width) {  // NOLINT(bugprone-reserved-identifier)
  const uint32_t self = threadIdx.x;
  const uint64_t turn = block[self].shuffles % 2;
  block[self].given[turn] = value;
  const uint32_t first = self - self % wavefront();
  meet(first, first + wavefront(), &Thread::shuffles);
  if (width > wavefront()) return NAN;
  return static_cast<int>(self) % width + distance < width ? block[self + distance].given[turn]
                                                           : value;
}
