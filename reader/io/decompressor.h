#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "reader/io/input_file.h"

namespace friedel {

/// Streams the content of a compressed part of a file, which must outlive it.
class Decompressor {
 public:
  /// For a gzip or bzip2 file, of one member or several; null for any other.
  static std::unique_ptr<Decompressor> for_file(const PlainFile& file);
  /// For the zlib stream that starts at `offset`.
  static std::unique_ptr<Decompressor> for_zlib(const PlainFile& file, std::uint64_t offset);

  virtual ~Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  /// The next bytes: fewer than asked for only at the end. Throws CorruptDataError.
  std::size_t read(std::span<std::byte> output);

 protected:
  Decompressor(const PlainFile& file, std::uint64_t offset) : file_(file), offset_(offset) {}

  /// Advances both spans. True when a member has ended.
  virtual bool step(std::span<std::byte>& input, std::span<std::byte>& output) = 0;
  /// Prepares for the member that `first_byte` starts. False if it starts none.
  virtual bool restart(std::byte first_byte) = 0;

 private:
  bool refill();

  const PlainFile& file_;
  std::uint64_t offset_;
  std::vector<std::byte> buffer_;
  std::span<std::byte> input_;
  bool ended_ = false;
};

}  // namespace friedel
