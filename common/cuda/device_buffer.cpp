#include "common/cuda/device_buffer.h"

#include "common/cuda/check.h"
#include "common/cuda/fault_seam.h"
#include "common/cuda/memory_pool.h"

namespace friedel::cuda {

void copy_bytes(const Stream& stream, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  check(attempt({Operation::Kind::copy, "a copy", &stream}, cudaErrorInvalidValue,
                [&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.handle()); }),
        "copy to or from the GPU");
}

void fill_bytes(const Stream& stream, void* device_memory, int byte, std::size_t bytes) {
  if (bytes == 0) return;
  check(attempt({Operation::Kind::copy, "filling memory", &stream}, cudaErrorInvalidValue,
                [&] { return cudaMemsetAsync(device_memory, byte, bytes, stream.handle()); }),
        "fill memory on the GPU");
}

void DeviceMemory::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return;
  // A buffer that grows once will probably grow again.
  const std::size_t wanted = capacity_ > 0 ? bytes + bytes / 4 : bytes;
  release();
  data_ = allocate(*stream_, wanted, purpose_);
  capacity_ = wanted;
}

void DeviceMemory::release() noexcept {
  if (data_ != nullptr && stream_->drain()) {
    let_go({{static_cast<std::byte*>(data_), capacity_}},
           [stream = stream_, data = data_, bytes = capacity_] { deallocate(*stream, data, bytes); });
  }
  data_ = nullptr;
  capacity_ = 0;
}

}  // namespace friedel::cuda
