#pragma once

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "cpu/scratch.hpp"

namespace keel::cpu {

/// Below this much memory traffic, waking another thread costs more than it saves.
inline constexpr int64_t kParallelBytes = 2 << 20;

/// The length of a part of at most `most`, such that a few parts share evenly among threads.
inline int64_t even_share(int64_t total, int64_t most) {
  const int64_t parts = divide_up(total, most);
  return divide_up(total, parts > 2 ? round_up(parts, 4) : parts);
}

/// The threads of one engine, each with its scratch.
class Workers {
 public:
  explicit Workers(int limit)
      : count_(std::min(limit > 0 ? limit : INT_MAX, tbb::info::default_concurrency())),
        arena_(count_),
        scratch_(count_, 1) {}

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] Scratch& scratch(int worker) const { return *scratch_[worker]; }

  /// Calls body(task, worker) for each task; on the calling thread, as worker 0, unless `spread`.
  template <class Body>
  void run(int64_t tasks, bool spread, const Body& body) {
    if (!spread || tasks < 2 || count_ < 2) {
      for (int64_t task = 0; task < tasks; ++task) body(task, 0);
      return;
    }
    arena_.execute([&] {
      tbb::parallel_for(int64_t{0}, tasks, [&](int64_t task) {
        body(task, tbb::this_task_arena::current_thread_index());
      });
    });
  }

 private:
  int count_;
  tbb::task_arena arena_;
  Slots<Scratch> scratch_;
};

}  // namespace keel::cpu
