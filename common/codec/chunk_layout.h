#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace friedel {

/// Where the independent blocks are in a chunk of HDF5's bitshuffle or LZ4 filter.
struct ChunkLayout {
  static constexpr std::size_t header_size = 12;
  static constexpr std::size_t prefix_size = 4;

  std::size_t block_size = 0;    ///< Decoded bytes in each block but the last
  std::size_t blocked_size = 0;  ///< Decoded bytes in all blocks; the frame's rest is stored as it is
  /// Where each block's length prefix starts, and last where the rest does.
  std::vector<std::uint32_t> offsets;

  std::size_t block_count() const { return offsets.size() - 1; }
  std::span<const std::byte> block(std::span<const std::byte> stored, std::size_t index) const {
    return stored.subspan(offsets[index] + prefix_size, offsets[index + 1] - offsets[index] - prefix_size);
  }
};

/// Blocks hold whole groups of `group_size` bytes: 8 pixels for bitshuffle, and 1 byte for LZ4. Throws
/// CorruptDataError unless the chunk is for `decoded_size` bytes, and every block and the rest lie within it.
ChunkLayout read_chunk_layout(std::span<const std::byte> stored, std::size_t decoded_size, std::size_t group_size);

void append_big_endian(std::vector<std::byte>& bytes, std::uint64_t value, int size);

}  // namespace friedel
