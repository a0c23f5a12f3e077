#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace friedel {

/// Bytes that start uninitialised, so that the threads which fill them also share the page faults.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : bytes_(std::make_unique_for_overwrite<std::byte[]>(size)), size_(size) {}

  std::span<const std::byte> bytes() const { return {bytes_.get(), size_}; }
  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes_.get()), size_ / sizeof(T)};
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  std::size_t size_ = 0;
};

/// A whole file in memory. A reflection file's rows are the body, and its md5 is the body's.
struct FileContent {
  std::string head;
  Buffer body;
  std::string tail;
};

}  // namespace friedel
