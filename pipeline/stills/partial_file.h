#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "common/model/still_data.h"

namespace friedel {

/// Partials in a file without a name, so that their number is limited by the disk and nothing is left behind.
/// The system keeps in memory what it has room for. Errors are FileError.
class PartialFile {
 public:
  explicit PartialFile(std::string folder);
  ~PartialFile();
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  void append(std::span<const Partial> partials);
  std::size_t size() const { return size_; }
  /// After the last append. Valid while this object lives.
  std::span<const Partial> map();

 private:
  [[noreturn]] void fail(int code) const;

  std::string folder_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
  void* mapping_ = nullptr;
};

}  // namespace friedel
