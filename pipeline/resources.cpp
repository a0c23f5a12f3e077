#include "pipeline/resources.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>

#include "common/gpu_stand_in.h"
#include "common/log.h"
#include "common/parallel.h"
#include "common/stage.h"

#if FRIEDEL_HAS_CUDA
#include "common/cuda/memory_pool.h"
#endif

namespace friedel {
namespace {

// More than this many streams only queue up behind the card.
constexpr int most_gpu_workers = 24;

int start_gpus(DeviceChoice choice) {
  if (choice == DeviceChoice::cpu) return 0;
  const TraceRange range("start CUDA");
  try {
    const GpuSurvey survey = find_gpus();
    if (survey.count == 0) throw GpuError(GpuError::Kind::failed, survey.why_none);
    parallel_for(survey.count, [](std::size_t device) { Backend::gpu(static_cast<int>(device)); });
    return survey.count;
  } catch (GpuError& error) {
    error.blame("start-up");
    if (choice == DeviceChoice::gpu) throw;
    log::info(std::string("Using the CPU: ") + error.what());
    return 0;
  }
}

std::size_t available_memory([[maybe_unused]] int device) {
  try {
    gpu_may_fail_here();
#if FRIEDEL_HAS_CUDA
    if (!has_gpu_stand_in()) return cuda::available_memory(device);
#endif
    return std::numeric_limits<std::uint32_t>::max();
  } catch (GpuError& error) {
    recover_from(error, "the planning of memory");
    log::info(std::string("Going on with one worker and single frames: ") + error.what());
    return 0;
  }
}

std::size_t limit_in(const std::string& path) {
  std::size_t bytes = 0;
  return std::ifstream(path) >> bytes ? bytes : std::numeric_limits<std::size_t>::max();
}

// A batch system sets its limit on some ancestor of the job's control group.
std::size_t host_memory_limit() {
  std::size_t limit = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    for (std::string group = line.substr(line.rfind(':') + 1) + "/"; !group.empty();) {
      group.erase(group.rfind('/') == std::string::npos ? 0 : group.rfind('/'));
      limit = std::min(limit, limit_in(unified ? "/sys/fs/cgroup" + group + "/memory.max"
                                               : "/sys/fs/cgroup/memory" + group + "/memory.limit_in_bytes"));
    }
  }
  return limit;
}

}  // namespace

Resources::Resources(const ResourceOptions& options) : memory_(options.memory), workers_(options.workers.value_or(0)) {
  if (options.workers) limit_threads(*options.workers);
#if FRIEDEL_HAS_CUDA
  cuda::limit_memory(memory_.value_or(std::numeric_limits<std::size_t>::max()));
#endif
  gpus_ = std::async(std::launch::async, start_gpus, options.device);
}

Backend Resources::backend(int worker) const {
  return gpu_count() > 0 ? Backend::gpu(worker % gpu_count()) : Backend::cpu();
}

Backend Resources::backend(const std::string& stage, Warnings& warnings) const {
  if (gpu_count() == 0) return Backend::cpu();
  try {
    return backend();
  } catch (GpuError& error) {
    recover_from(error, stage);
    log::info("Going on with the CPU in " + stage + ": " + error.what());
    warnings.push_back({"cpu_fallback", stage + " ran on the CPU: " + error.what()});
    return Backend::cpu();
  }
}

int Resources::workers() const {
  if (workers_ > 0) return workers_;
  // A GPU worker waits for its stream about half of the time.
  return gpu_count() > 0 ? std::min(2 * thread_count(), most_gpu_workers * gpu_count()) : thread_count();
}

std::size_t Resources::memory_budget() const {
  // The other half is for the reflections.
  if (gpu_count() == 0) return std::min(memory_.value_or(host_memory_limit()), host_memory_limit() / 2);
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (int device = 0; device < gpu_count(); ++device) least = std::min(least, available_memory(device));
  return least;
}

}  // namespace friedel
