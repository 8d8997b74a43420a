// For TSan, which cannot see how oneTBB's own library orders its threads: the same calls, on
// threads that it can follow.
#pragma once

#include <atomic>
#include <climits>
#include <thread>
#include <vector>

namespace tbb {

namespace info {
inline int default_concurrency() { return 4; }
}  // namespace info

namespace this_task_arena {
inline thread_local int index = 0;
inline thread_local int size = 1;
inline int current_thread_index() { return index; }
}  // namespace this_task_arena

struct task_arena {
  explicit task_arena(int threads) : size(threads) {}

  template <class Body>
  void execute(const Body& body) {
    this_task_arena::size = size;
    body();
  }

  int size;
};

template <class Index, class Body>
void parallel_for(Index first, Index end, const Body& body) {
  std::vector<std::jthread> threads;
  const int size = this_task_arena::size;
  for (int index = 0; index < size; ++index) {
    threads.emplace_back([=, &body] {
      this_task_arena::index = index;
      for (Index task = first + index; task < end; task += size) body(task);
    });
  }
}

}  // namespace tbb
