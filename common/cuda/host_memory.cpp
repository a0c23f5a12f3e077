#include "common/cuda/host_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "common/cuda/check.h"
#include "common/cuda/device.h"
#include "common/cuda/device_buffer.h"
#include "common/cuda/fault_seam.h"
#include "common/host_array.h"

namespace friedel::cuda {
namespace {

class PinnedPool {
 public:
  std::span<std::byte> take(const Stream& stream, std::size_t bytes, const char* purpose) {
    std::span<std::byte> block;
    const auto reuse_or_pin = [&] { return reuse(bytes, block) ? cudaSuccess : pin(stream, bytes, block); };
    check(attempt({Operation::Kind::allocation, purpose, &stream}, cudaErrorMemoryAllocation, reuse_or_pin),
          fmt::format("pin {:.1f} MB of host memory for {}", bytes / 1e6, purpose));
    const std::lock_guard lock(mutex_);
    ++counters_.allocations;
    counters_.bytes_in_use += block.size();
    counters_.peak_bytes = std::max(counters_.peak_bytes, counters_.bytes_in_use);
    return block;
  }

  void give_back(std::span<std::byte> block) noexcept {
    if (!keep(block)) unpin(block);
  }

  void unpin_idle() {
    const std::lock_guard lock(mutex_);
    for (std::span<std::byte>& idle : idle_) {
      if (!idle.empty()) unpin(std::exchange(idle, {}));
    }
    idle_bytes_ = 0;
  }

  PoolCounters counters() {
    const std::lock_guard lock(mutex_);
    return counters_;
  }

 private:
  static constexpr std::size_t most_idle_bytes = std::size_t{512} << 20;

  bool reuse(std::size_t bytes, std::span<std::byte>& block) {
    const std::lock_guard lock(mutex_);
    std::span<std::byte>* best = nullptr;
    for (std::span<std::byte>& idle : idle_) {
      const bool fits = idle.size() >= bytes && idle.size() / 4 <= bytes + 4096;
      if (fits && (best == nullptr || idle.size() < best->size())) best = &idle;
    }
    if (best == nullptr) return false;
    block = std::exchange(*best, {});
    idle_bytes_ -= block.size();
    return true;
  }

  // Huge pages of our own are pinned ten times as fast as the driver's small ones, and cleared outside its lock.
  static cudaError_t pin(const Stream& stream, std::size_t bytes, std::span<std::byte>& block) {
    activate(stream.device());
    const std::span<std::byte> memory = map_pages(bytes);
    for (std::size_t at = 0; at < memory.size(); at += 4096) memory[at] = {};
    const cudaError_t status = cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable);
    if (status == cudaSuccess) {
      block = memory;
    } else {
      unmap_pages(memory);
    }
    return status;
  }

  static void unpin(std::span<std::byte> block) {
    cudaHostUnregister(block.data());
    unmap_pages(block);
  }

  bool keep(std::span<std::byte> block) {
    const std::lock_guard lock(mutex_);
    counters_.bytes_in_use -= block.size();
    const auto place = std::ranges::find_if(idle_, &std::span<std::byte>::empty);
    if (place == idle_.end() || idle_bytes_ + block.size() > most_idle_bytes) return false;
    *place = block;
    idle_bytes_ += block.size();
    return true;
  }

  std::mutex mutex_;
  std::array<std::span<std::byte>, 512> idle_;  // Of a fixed size, so that no destructor allocates
  std::size_t idle_bytes_ = 0;
  PoolCounters counters_;
};

PinnedPool& pinned_pool() {
  static PinnedPool pool;
  return pool;
}

}  // namespace

void unpin_idle_memory() { pinned_pool().unpin_idle(); }

PoolCounters pinned_counters() { return pinned_pool().counters(); }

std::span<std::byte> PinnedBuffer::acquire(std::size_t bytes) {
  last_copy_.wait();
  if (bytes > memory_.size()) {
    const std::size_t wanted = bytes + bytes / (memory_.empty() ? 16 : 2);
    release();
    memory_ = pinned_pool().take(*stream_, wanted, purpose_);
  }
  return memory_;
}

void PinnedBuffer::copy_to(void* device_memory, std::size_t bytes) {
  copy_bytes(*stream_, device_memory, memory_.data(), bytes);
  last_copy_.record(*stream_);
}

void PinnedBuffer::copy_from(const void* device_memory, std::size_t bytes) {
  copy_bytes(*stream_, acquire(bytes).data(), device_memory, bytes);
  last_copy_.record(*stream_);
}

void PinnedBuffer::release() noexcept {
  if (!memory_.empty() && stream_->drain()) {
    let_go({memory_, true}, [block = memory_] { pinned_pool().give_back(block); });
  }
  memory_ = {};
}

}  // namespace friedel::cuda
