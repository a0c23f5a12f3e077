#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "common/codec/frame_format.h"
#include "writer/nxmx/chunk_index.h"

namespace friedel {

inline constexpr const char* frames_in_file = "/entry/data/data";

/// The bytes of a data file with no frames. The library makes them once for a series, and has no further part.
struct EmptyFrameFile {
  /// `stored` is raw, or the encoding of one HDF5 filter.
  EmptyFrameFile(PixelType type, int width, int height, Encoding stored);

  Encoding encoding;
  std::vector<std::byte> bytes;
  std::uint64_t frame_count_address = 0, index_address = 0;
};

/// An HDF5 file of up to ChunkIndex::capacity frames, which is valid after every system call. A frame's bytes go to the
/// end, then the superblock learns of the new end, and only then does the index point to them.
/// Many threads may use one. Errors are FileError.
class FrameFile {
 public:
  FrameFile(std::string path, const EmptyFrameFile& empty);
  ~FrameFile();
  FrameFile(const FrameFile&) = delete;
  FrameFile& operator=(const FrameFile&) = delete;

  /// `encoding` is the file's, or raw. A slot that has a frame keeps it.
  ChunkIndex::Entry write(int slot, Encoding encoding, std::span<const std::byte> bytes);
  /// Shortens the data set. No frame is at or beyond `count`.
  void set_frame_count(int count);
  /// Gives up the descriptor until the next write. A network file system may report its errors only now.
  void close();

 private:
  void write_at(std::uint64_t address, std::span<const std::byte> bytes);
  void write_number(std::uint64_t address, std::uint64_t number);

  std::string path_;
  Encoding encoding_;
  std::uint64_t frame_count_address_, end_;
  std::mutex mutex_;
  ChunkIndex index_;
  int descriptor_ = -1;
};

}  // namespace friedel
