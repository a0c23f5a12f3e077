#include "common/cuda/memory_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <thread>

#include "common/cuda/check.h"
#include "common/cuda/device.h"
#include "common/cuda/fault_seam.h"

namespace friedel::cuda {
namespace {

constexpr auto patience = std::chrono::milliseconds(500);

struct Pool {
  cudaMemPool_t handle = nullptr;
  PoolCounters counters;
};

struct Pools {
  std::mutex mutex;
  std::map<int, Pool> by_device;
  std::size_t limit = std::numeric_limits<std::size_t>::max();
};

Pools& pools() {
  static Pools instance;
  return instance;
}

cudaMemPool_t pool_handle(int device) {
  const std::lock_guard lock(pools().mutex);
  cudaMemPool_t& handle = pools().by_device[device].handle;
  if (handle == nullptr) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, card_of(device)};
    check(cudaMemPoolCreate(&handle, &properties), "create a memory pool");
    std::uint64_t keep_everything = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep_everything), "set up a memory pool");
  }
  return handle;
}

bool book(int device, std::size_t bytes) {
  const std::lock_guard lock(pools().mutex);
  PoolCounters& counters = pools().by_device[device].counters;
  if (bytes > pools().limit - std::min(pools().limit, counters.bytes_in_use)) return false;
  ++counters.allocations;
  counters.bytes_in_use += bytes;
  counters.peak_bytes = std::max(counters.peak_bytes, counters.bytes_in_use);
  return true;
}

void unbook(int device, std::size_t bytes) {
  const std::lock_guard lock(pools().mutex);
  pools().by_device[device].counters.bytes_in_use -= bytes;
}

cudaError_t try_to_allocate(const Stream& stream, std::size_t bytes, void*& memory) {
  cudaStream_t queue = stream.handle();
  cudaMemPool_t pool = pool_handle(stream.device());
  if (!book(stream.device(), bytes)) return cudaErrorMemoryAllocation;
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool, queue);
  if (status != cudaSuccess) unbook(stream.device(), bytes);
  return status;
}

}  // namespace

void* allocate(const Stream& stream, std::size_t bytes, const char* purpose) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const bool injected = injected_failure({Operation::Kind::allocation, purpose, &stream});
  const WatchedCall watch(purpose);
  while (true) {
    void* memory = nullptr;
    const cudaError_t status = injected ? cudaErrorMemoryAllocation : try_to_allocate(stream, bytes, memory);
    if (status == cudaSuccess) return memory;
    try {
      check(status, fmt::format("allocate {:.1f} MB for {}, with {:.1f} MB free on the GPU", bytes / 1e6, purpose,
                                available_memory(stream.device()) / 1e6));
    } catch (const GpuError& error) {
      clear_error_unless_lost();
      const bool worth_waiting = error.kind() == GpuError::Kind::out_of_memory && !injected;
      if (!worth_waiting || std::chrono::steady_clock::now() > deadline) throw;
    }
    cudaMemPoolTrimTo(pool_handle(stream.device()), 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

void deallocate(const Stream& stream, void* memory, std::size_t bytes) noexcept {
  try {
    unbook(stream.device(), bytes);
    cudaFreeAsync(memory, stream.handle());
  } catch (...) {
    // The context is lost, and its memory with it.
  }
}

void release_idle_memory() {
  const std::lock_guard lock(pools().mutex);
  for (const auto& [device, pool] : pools().by_device) {
    if (pool.handle != nullptr) cudaMemPoolTrimTo(pool.handle, 0);
  }
}

void limit_memory(std::size_t bytes) {
  const std::lock_guard lock(pools().mutex);
  pools().limit = bytes;
}

std::size_t available_memory(int device) {
  const std::size_t free = free_memory(device);
  std::uint64_t reserved = 0;
  check(cudaMemPoolGetAttribute(pool_handle(device), cudaMemPoolAttrReservedMemCurrent, &reserved), "ask the pool");
  const std::lock_guard lock(pools().mutex);
  const std::size_t in_use = pools().by_device[device].counters.bytes_in_use;
  const std::size_t ceiling = std::min(pools().limit, free + reserved);
  return ceiling - std::min(ceiling, in_use);
}

PoolCounters pool_counters(int device) {
  const std::lock_guard lock(pools().mutex);
  return pools().by_device[device].counters;
}

}  // namespace friedel::cuda
