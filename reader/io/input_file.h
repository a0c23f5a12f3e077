#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace friedel {

/// A regular file, open for reading. Many threads may read at once. Throws FileError.
class PlainFile {
 public:
  explicit PlainFile(const std::string& path);
  ~PlainFile();
  PlainFile(const PlainFile&) = delete;
  PlainFile& operator=(const PlainFile&) = delete;

  std::uint64_t size() const { return size_; }
  /// Returns how many bytes were read: fewer than asked for only at the file's end.
  std::size_t read(std::uint64_t offset, std::span<std::byte> bytes) const;

 private:
  std::string path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

class Decompressor;

/// A file's content, seen through gzip or bzip2 if it starts as they do. Only as much is decompressed as is asked
/// for. Throws FileError, or CorruptDataError for a damaged stream.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  ~InputFile();

  /// Unknown for a compressed file.
  std::optional<std::uint64_t> size() const;
  /// As PlainFile::read. Going back in a compressed file starts it afresh.
  std::size_t read(std::uint64_t offset, std::span<std::byte> bytes);
  /// Makes `text`, which holds the content's start, `size` long, or as long as the content. False if it did not grow.
  bool extend(std::string& text, std::size_t size);
  /// Decompresses what is left, so that the checksum is tested.
  void verify();

 private:
  std::size_t decompress(std::span<std::byte> bytes);
  void skip_to(std::uint64_t offset);

  PlainFile file_;
  std::unique_ptr<Decompressor> decompressor_;
  std::uint64_t position_ = 0;
};

}  // namespace friedel
