#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "common/cuda/memory_pool.h"
#include "common/cuda/stream.h"

namespace friedel::cuda {

/// Page-locked host memory for one stream's copies. It comes from a pool, as pinning is slow and
/// unpinning waits for the whole GPU.
class PinnedBuffer {
 public:
  PinnedBuffer(StreamRef stream, const char* purpose)
      : stream_(std::move(stream)), purpose_(purpose), last_copy_(stream_->device()) {}
  ~PinnedBuffer() { release(); }
  PinnedBuffer(const PinnedBuffer&) = delete;
  PinnedBuffer& operator=(const PinnedBuffer&) = delete;

  /// All of the buffer, `bytes` or more, once the last copy has ended. Growing loses the contents.
  std::span<std::byte> acquire(std::size_t bytes = 0);
  /// Queues a copy of the first `bytes`. The host must not touch the buffer again before acquire().
  void copy_to(void* device_memory, std::size_t bytes);
  /// Queues a copy into the buffer; acquire() then waits for it.
  void copy_from(const void* device_memory, std::size_t bytes);

 private:
  void release() noexcept;

  StreamRef stream_;
  const char* purpose_;
  Event last_copy_;
  std::span<std::byte> memory_;
};

/// Of the pool, and not of any buffer.
void unpin_idle_memory();

/// Of all pinned buffers.
PoolCounters pinned_counters();

}  // namespace friedel::cuda
