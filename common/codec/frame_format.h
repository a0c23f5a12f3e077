#pragma once

#include <cstddef>
#include <cstdint>

namespace friedel {

/// Little-endian, once decoded.
enum class PixelType : std::uint8_t { uint8, int8, uint16, int16, uint32, int32 };

constexpr int bytes_per_pixel(PixelType type) { return 1 << (static_cast<int>(type) / 2); }
constexpr bool is_signed(PixelType type) { return static_cast<int>(type) % 2 == 1; }
/// As NumPy and the detectors' streams spell it.
constexpr const char* name_of(PixelType type) {
  constexpr const char* names[] = {"uint8", "int8", "uint16", "int16", "uint32", "int32"};
  return names[static_cast<int>(type)];
}

enum class Encoding : std::uint8_t {
  raw,
  bitshuffle_lz4,   ///< A chunk of HDF5 filter 32008, with its header
  bitshuffle_zstd,  ///< The same
  lz4,              ///< A chunk of HDF5 filter 32004
  deflate,          ///< A zlib stream: HDF5's gzip filter
  shuffle_deflate,  ///< The same, after HDF5's byte shuffle
  byte_offset,      ///< CBF's, for 32-bit pixels
  missing,          ///< No data, as for a file that a series lacks: every pixel counts as masked
};

/// What a frame's stored bytes are.
struct StoredFrame {
  Encoding encoding = Encoding::missing;
  std::size_t size = 0;
};

}  // namespace friedel
