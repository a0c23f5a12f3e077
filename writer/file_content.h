#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "common/large_array.h"

namespace friedel {

/// Bytes that are filled as rows of some type.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : bytes_(size) {}

  std::span<const std::byte> bytes() const { return bytes_.span(); }
  template <class T>
  std::span<T> as() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  LargeArray<std::byte> bytes_;
};

/// A whole file in memory. A reflection file's rows are the body, and its md5 is the body's.
struct FileContent {
  std::string head;
  Buffer body;
  std::string tail;
};

}  // namespace friedel
