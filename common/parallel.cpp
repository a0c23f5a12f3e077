#include "common/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

namespace friedel {

#ifdef __SANITIZE_THREAD__

// The sanitizer cannot see how a prebuilt TBB orders its threads. So TBB gets none, and loops get plain ones.
namespace {

// Never destroyed, as that would start them while the program exits.
const auto* const no_workers = new tbb::global_control(tbb::global_control::max_allowed_parallelism, 1);
std::atomic<int> thread_limit = 4;

template <class Body>
void spread(std::size_t count, const Body& body) {
  thread_local bool is_inside = false;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    const bool was_inside = std::exchange(is_inside, true);
    // Relaxed, so that taking an item hides no race by ordering the threads.
    for (std::size_t i = 0; (i = next.fetch_add(1, std::memory_order_relaxed)) < count;) body(i);
    is_inside = was_inside;
  };
  std::vector<std::jthread> helpers;
  while (!is_inside && helpers.size() + 1 < std::min<std::size_t>(count, thread_limit)) helpers.emplace_back(work);
  work();
}

}  // namespace

void limit_threads(int threads) { thread_limit = std::max(threads, 1); }
int thread_count() { return thread_limit; }

#else

namespace {

template <class Body>
void spread(std::size_t count, const Body& body) {
  // Isolation keeps a waiting thread from taking up an outer loop's work, which may need a lock that it holds.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, body); });
}

}  // namespace

void limit_threads(int threads) {
  static std::optional<tbb::global_control> limit;
  limit.emplace(tbb::global_control::max_allowed_parallelism, std::max(threads, 1));
}

int thread_count() {
  const auto allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return std::min(static_cast<int>(allowed), tbb::this_task_arena::max_concurrency());
}

#endif

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  if (count == 1) return body(0);
  std::mutex mutex;
  std::atomic<std::size_t> first_failed = count;
  std::exception_ptr failure;
  spread(count, [&](std::size_t i) {
    if (i > first_failed.load(std::memory_order_relaxed)) return;
    try {
      body(i);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (i < first_failed) {
        first_failed = i;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void parallel_blocks(std::size_t count, std::size_t block, const std::function<void(std::size_t, std::size_t)>& body) {
  parallel_for((count + block - 1) / block, [&](std::size_t i) { body(i * block, std::min(count, (i + 1) * block)); });
}

void parallel_invoke(const std::vector<std::function<void()>>& tasks) {
  parallel_for(tasks.size(), [&](std::size_t i) { tasks[i](); });
}

}  // namespace friedel
