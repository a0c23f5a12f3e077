#include "tools/library/hosted_job.h"

#include <friedel/friedel.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

#include "common/hosting.h"
#include "common/log.h"
#include "common/parallel.h"
#include "common/program.h"

#if FRIEDEL_HAS_CUDA
#include "common/cuda/memory_pool.h"
#endif

namespace friedel {
namespace {

struct GpuMemoryReturn {
  ~GpuMemoryReturn() {
#if FRIEDEL_HAS_CUDA
    cuda::limit_memory(std::numeric_limits<std::size_t>::max());
    cuda::release_idle_memory();
#endif
  }
};

}  // namespace

void prepare_for_host() {
  static std::once_flag once;
  std::call_once(once, [] {
    declare_hosted();
    log::set_level(log::Level::warning);
  });
}

void rethrow_for_host() {
  using Kind = api::Error::Kind;
  try {
    throw;
  } catch (const GpuError& error) {
    throw api::Error(Kind::gpu, failure_message(error));
  } catch (const NoResultError& error) {
    throw api::Error(Kind::no_result, error.what());
  } catch (const UsageError& error) {
    throw api::Error(Kind::usage, error.what());
  } catch (const Error& error) {
    throw api::Error(Kind::file, error.what());
  }
}

void run_hosted(ResourceOptions& options, const std::function<void()>& job) {
  const GpuMemoryReturn memory;
  const int threads = std::exchange(options.workers, std::nullopt).value_or(thread_count());
  tbb::task_arena(std::min(threads, thread_count())).execute(job);
}

}  // namespace friedel
