#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "common/codec/bit_planes.h"
#include "common/codec/byte_offset.h"
#include "common/codec/chunk_layout.h"
#include "common/codec/codec.h"

namespace friedel {
namespace {

using Bytes = std::span<const std::byte>;

Bytes compress_block(Encoding encoding, Bytes block, std::span<std::byte> room) {
  if (encoding == Encoding::bitshuffle_zstd) {
    return room.first(ZSTD_compress(room.data(), room.size(), block.data(), block.size(), 1));
  }
  const std::size_t size =
      LZ4_compress_default(reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(room.data()),
                           static_cast<int>(block.size()), static_cast<int>(room.size()));
  return encoding == Encoding::lz4 && size >= block.size() ? block : room.first(size);
}

std::vector<std::byte> encode_chunk(Encoding encoding, Bytes pixels, std::size_t pixel_bytes) {
  const bool shuffled = encoding != Encoding::lz4;
  const std::size_t block_size = shuffled ? 8192 : 1 << 20;
  const std::size_t blocked_size = pixels.size() - (shuffled ? pixels.size() % (8 * pixel_bytes) : 0);
  std::vector<std::byte> stored, planes(block_size + 8), room(2 * block_size);
  stored.reserve(pixels.size() / 8);
  append_big_endian(stored, pixels.size(), 8);
  append_big_endian(stored, block_size, 4);
  for (std::size_t first = 0; first < blocked_size; first += block_size) {
    Bytes block = pixels.subspan(first, std::min(block_size, blocked_size - first));
    if (shuffled) {
      pixels_to_planes(reinterpret_cast<const std::uint8_t*>(block.data()), block.size() / pixel_bytes,
                       static_cast<int>(pixel_bytes), reinterpret_cast<std::uint8_t*>(planes.data()));
      block = std::span(planes).first(block.size());
    }
    block = compress_block(encoding, block, room);
    append_big_endian(stored, block.size(), ChunkLayout::prefix_size);
    stored.insert(stored.end(), block.begin(), block.end());
  }
  const Bytes rest = pixels.subspan(blocked_size);
  stored.insert(stored.end(), rest.begin(), rest.end());
  return stored;
}

std::vector<std::byte> deflate(Bytes bytes) {
  uLongf length = compressBound(bytes.size());
  std::vector<std::byte> stored(length);
  compress2(reinterpret_cast<Bytef*>(stored.data()), &length, reinterpret_cast<const Bytef*>(bytes.data()),
            bytes.size(), Z_BEST_SPEED);
  stored.resize(length);
  return stored;
}

std::vector<std::byte> shuffle_bytes(Bytes pixels, std::size_t pixel_bytes) {
  std::vector<std::byte> shuffled(pixels.size());
  const std::size_t count = pixels.size() / pixel_bytes;
  for (std::size_t i = 0; i < pixels.size(); ++i) shuffled[i % pixel_bytes * count + i / pixel_bytes] = pixels[i];
  return shuffled;
}

}  // namespace

std::vector<std::byte> encode_frame(Encoding encoding, Bytes pixels, int pixel_bytes) {
  switch (encoding) {
    case Encoding::raw:
      return {pixels.begin(), pixels.end()};
    case Encoding::bitshuffle_lz4:
    case Encoding::bitshuffle_zstd:
    case Encoding::lz4:
      return encode_chunk(encoding, pixels, pixel_bytes);
    case Encoding::deflate:
      return deflate(pixels);
    case Encoding::shuffle_deflate:
      return deflate(shuffle_bytes(pixels, pixel_bytes));
    case Encoding::byte_offset:
      return encode_byte_offsets(pixels);
    case Encoding::missing:
      break;
  }
  return {};
}

}  // namespace friedel
