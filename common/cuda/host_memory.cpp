#include "common/cuda/host_memory.h"

#include <fmt/format.h>

#include "common/cuda/check.h"
#include "common/cuda/device.h"
#include "common/cuda/device_buffer.h"
#include "common/cuda/fault_seam.h"

namespace friedel::cuda {

std::span<std::byte> PinnedBuffer::acquire(std::size_t bytes) {
  last_copy_.wait();
  if (bytes > memory_.size()) {
    const std::size_t wanted = bytes + bytes / (memory_.empty() ? 16 : 2);
    release();
    activate(stream_->device());
    void* memory = nullptr;
    check(injected_failure(Operation::allocation) ? cudaErrorMemoryAllocation
                                                  : cudaHostAlloc(&memory, wanted, cudaHostAllocPortable),
          fmt::format("pin {:.1f} MB of host memory for {}", wanted / 1e6, purpose_));
    memory_ = {static_cast<std::byte*>(memory), wanted};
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
  if (!memory_.empty() && stream_->drain()) cudaFreeHost(memory_.data());
  memory_ = {};
}

RegisteredMemory::RegisteredMemory(StreamRef stream, std::span<std::byte> memory)
    : stream_(std::move(stream)), memory_(memory) {
  activate(stream_->device());
  check(injected_failure(Operation::allocation)
            ? cudaErrorMemoryAllocation
            : cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable),
        fmt::format("register {:.1f} MB of host memory", memory.size() / 1e6));
}

RegisteredMemory::~RegisteredMemory() {
  if (stream_->drain()) cudaHostUnregister(memory_.data());
}

}  // namespace friedel::cuda
