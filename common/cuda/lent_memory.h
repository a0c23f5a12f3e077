#pragma once

#include <cstddef>

#include "common/cuda/stream.h"

namespace friedel::cuda {

/// Pooled memory for another library, whose streams are unknown and may be gone by the time that it lets go. So the
/// pool gets the memory back only after all the work that is then queued on the card. The host does not wait for that.
class LentMemory {
 public:
  /// Synchronise `stream` before any other uses the memory.
  LentMemory(const Stream& stream, std::size_t bytes, const char* purpose);
  ~LentMemory();
  LentMemory(const LentMemory&) = delete;
  LentMemory& operator=(const LentMemory&) = delete;

  std::byte* data() const { return data_; }

 private:
  int device_;
  std::size_t bytes_;
  std::byte* data_;
};

}  // namespace friedel::cuda
