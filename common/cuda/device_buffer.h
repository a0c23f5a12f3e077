#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/cuda/stream.h"

namespace friedel::cuda {

/// Queues a copy in any direction. Ordinary host memory has been read or written when this returns, which may mean
/// a wait for the stream; pinned and registered memory is in use until the stream gets there.
void copy_bytes(const Stream& stream, void* to, const void* from, std::size_t bytes);
void fill_bytes(const Stream& stream, void* device_memory, int byte, std::size_t bytes);

/// Untyped storage for DeviceBuffer.
class DeviceMemory {
 public:
  DeviceMemory(StreamRef stream, const char* purpose) : stream_(std::move(stream)), purpose_(purpose) {}
  ~DeviceMemory() { release(); }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  void reserve(std::size_t bytes);
  void* data() const { return data_; }
  const Stream& stream() const { return *stream_; }

 private:
  void release() noexcept;

  StreamRef stream_;
  const char* purpose_;
  void* data_ = nullptr;
  std::size_t capacity_ = 0;
};

/// Pooled memory for the work of one stream. It drains that stream before it frees or grows, and never shrinks,
/// so the steady state allocates nothing. `purpose` is a literal that names it in errors.
template <class T>
class DeviceBuffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  DeviceBuffer(StreamRef stream, const char* purpose) : memory_(std::move(stream), purpose) {}

  T* data() const { return static_cast<T*>(memory_.data()); }
  std::size_t size() const { return size_; }

  /// The contents are undefined afterwards.
  void resize(std::size_t count) {
    size_ = 0;
    memory_.reserve(count * sizeof(T));
    size_ = count;
  }
  void resize_and_zero(std::size_t count) {
    resize(count);
    fill_bytes(memory_.stream(), data(), 0, count * sizeof(T));
  }
  /// Takes the size of `values`.
  void upload(std::span<const T> values) {
    resize(values.size());
    copy_bytes(memory_.stream(), data(), values.data(), values.size_bytes());
  }
  /// Copies `values.size()` elements, from `first` on, and waits for them.
  void download(std::span<T> values, std::size_t first = 0) const {
    memory_.stream().synchronize();  // A copy to ordinary memory would wait for the stream with no limit
    copy_bytes(memory_.stream(), values.data(), data() + first, values.size_bytes());
    memory_.stream().synchronize();
  }
  std::vector<T> download() const {
    std::vector<T> values(size_);
    download(values);
    return values;
  }

 private:
  DeviceMemory memory_;
  std::size_t size_ = 0;
};

}  // namespace friedel::cuda
