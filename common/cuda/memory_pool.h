#pragma once

#include <cstddef>

#include "common/cuda/stream.h"

/// The stream-ordered pool behind DeviceBuffer and the shared tables: one for each device.
namespace friedel::cuda {

/// Waits a bounded time for neighbours to free memory. Then throws GpuError with the size, the purpose, what was
/// free and CUDA's reason.
void* allocate(const Stream& stream, std::size_t bytes, const char* purpose);
/// No queued work may still use the memory.
void deallocate(const Stream& stream, void* memory, std::size_t bytes) noexcept;

/// Gives the memory that is not in use back to the driver.
void release_idle_memory();

/// Caps what each device's pool hands out at one time.
void limit_memory(std::size_t bytes);
/// What the device can still hand out, within that cap.
std::size_t available_memory(int device);

struct PoolCounters {
  std::size_t allocations = 0;  ///< Since the program began
  std::size_t bytes_in_use = 0;
  std::size_t peak_bytes = 0;
};
PoolCounters pool_counters(int device);

}  // namespace friedel::cuda
