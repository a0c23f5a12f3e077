#include "pipeline/resources.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "common/gpu_stand_in.h"
#include "common/host_memory_limit.h"
#include "common/log.h"
#include "common/parallel.h"
#include "common/stage.h"

#if FRIEDEL_HAS_CUDA
#include "common/cuda/device.h"
#include "common/cuda/host_memory.h"
#include "common/cuda/memory_pool.h"
#endif

namespace friedel {
namespace {

// More than this many streams only queue up behind the card.
constexpr int most_gpu_workers = 16;

StartedGpus start_gpus(DeviceChoice choice, NodeShare share) {
  if (choice == DeviceChoice::cpu) return {};
  const TraceRange range("start CUDA");
  bool has_card = false;
  try {
    const GpuSurvey survey = find_gpus();
    has_card = survey.count > 0;
    if (!has_card) throw GpuError(GpuError::Kind::failed, survey.why_none);
    const std::vector<int> devices = share.gpus_among(survey.count);
    parallel_for(devices.size(), [&](std::size_t i) { Backend::gpu(devices[i]); });
    return {devices};
  } catch (GpuError& error) {
    error.blame("start-up");
    if (choice == DeviceChoice::gpu) throw;
    log::info(std::string("Using the CPU: ") + error.what());
    return {{}, has_card ? error.what() : ""};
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

}  // namespace

std::vector<int> NodeShare::gpus_among(int count) const {
  std::vector<int> devices{place_on_gpus % count};
  while (devices.back() + on_gpus < count) devices.push_back(devices.back() + on_gpus);
  return devices;
}

void prefer_quick_start() { setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0); }

Resources::Resources(const ResourceOptions& options)
    : memory_(options.memory), workers_(options.workers.value_or(0)), share_(options.share) {
  if (const int threads = options.workers.value_or(share_.threads); threads > 0) limit_threads(threads);
#if FRIEDEL_HAS_CUDA
  cuda::limit_memory(memory_.value_or(std::numeric_limits<std::size_t>::max()));
#endif
  gpus_ = std::async(std::launch::async, start_gpus, options.device, share_);
}

Backend Resources::backend(int worker) const {
  return gpu_count() > 0 ? Backend::gpu(gpus_.get().devices[worker % gpu_count()]) : Backend::cpu();
}

Backend Resources::backend(const std::string& stage, Warnings& warnings) const {
  if (const std::string& failure = gpus_.get().failure; !failure.empty())
    add_once(warnings, {Finding::cpu_fallback, "all ran on the CPU, as the GPU could not be started: " + failure});
  if (gpu_count() == 0) return Backend::cpu();
  try {
    return backend();
  } catch (GpuError& error) {
    recover_from(error, stage);
    log::info("Going on with the CPU in " + stage + ": " + error.what());
    warnings.push_back({Finding::cpu_fallback, stage + " ran on the CPU: " + error.what()});
    return Backend::cpu();
  }
}

int Resources::workers() const {
  if (workers_ > 0) return workers_;
  // A GPU worker waits for its stream about half of the time.
  return gpu_count() > 0 ? std::min(2 * thread_count(), most_gpu_workers * gpu_count()) : thread_count();
}

std::size_t Resources::host_memory_budget() const {
  // The other half is for the reflections.
  return std::min(memory_.value_or(host_memory_limit()), host_memory_limit() / 2 / share_.on_host);
}

std::size_t Resources::reflection_budget() const {
  constexpr std::size_t least = std::size_t{256} << 20;  // The program itself takes about as much
  const std::size_t share = host_memory_limit() / share_.on_host;
  return std::max(std::min(memory_.value_or(share), share) / 4 * 3, least);
}

std::size_t Resources::memory_budget() const {
  if (gpu_count() == 0) return host_memory_budget();
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const int device : gpus_.get().devices) least = std::min(least, available_memory(device));
  if (memory_) return least;
  const int cards = find_gpus().count;
  return least / ((share_.on_gpus + cards - 1) / cards);
}

bool Resources::can_share_gpus() const {
#if FRIEDEL_HAS_CUDA
  if (!has_gpu_stand_in() && !std::ranges::all_of(gpus_.get().devices, cuda::admits_other_processes)) return false;
#endif
  return gpu_count() > 0;
}

std::size_t Resources::gpu_memory_in_use() const {
#if FRIEDEL_HAS_CUDA
  if (gpu_count() > 0) return cuda::pool_counters(gpus_.get().devices.front()).bytes_in_use;
#endif
  return 0;
}

void Resources::release_idle_memory() const {
#if FRIEDEL_HAS_CUDA
  cuda::unpin_idle_memory();
#endif
  release_gpu_memory();
}

void Resources::release_gpu_memory() const {
#if FRIEDEL_HAS_CUDA
  const TraceRange range("release memory");
  cuda::release_idle_memory();
#endif
}

void Resources::take_all_cores() const {
  if (workers_ == 0 && share_.threads > 0) limit_threads(share_.threads * share_.on_host);
}

}  // namespace friedel
