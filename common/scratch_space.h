#pragma once

#include <cstddef>
#include <string>

namespace friedel {

/// An open file in the folder that has no name, and so ends with its last use. Negative, with errno, on a failure.
int open_unnamed_file(const std::string& folder);

/// While it lives, HostArrays take at most `limit` bytes of memory together. Further ones lie in unnamed files in
/// `folder`, whose pages the system can evict. Where several live, the latest holds.
class ScratchSpace {
 public:
  ScratchSpace(std::string folder, std::size_t limit);
  ~ScratchSpace();
  ScratchSpace(const ScratchSpace&) = delete;
  ScratchSpace& operator=(const ScratchSpace&) = delete;

  /// Counts an array's whole pages. Returns their mapping, or null if they are to be memory. Throws FileError.
  static void* book(std::size_t bytes);
  static void unbook(std::size_t bytes) noexcept;

 private:
  void* map_file(std::size_t bytes);

  std::string folder_;
  std::size_t limit_;
  bool is_used_ = false;
};

}  // namespace friedel
