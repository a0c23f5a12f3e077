#include <fmt/format.h>
#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "common/codec/bit_planes.h"
#include "common/codec/byte_offset.h"
#include "common/codec/chunk_layout.h"
#include "common/codec/codec.h"
#include "common/errors.h"
#include "common/parallel.h"

namespace friedel {
namespace {

using Bytes = std::span<const std::byte>;

void expand_lz4(Bytes block, std::span<std::byte> decoded) {
  const int size = static_cast<int>(decoded.size());
  if (LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(decoded.data()),
                          static_cast<int>(block.size()), size) != size) {
    throw CorruptDataError("an LZ4 block is damaged");
  }
}

void expand_zstd(Bytes block, std::span<std::byte> decoded) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (ZSTD_decompressDCtx(context.get(), decoded.data(), decoded.size(), block.data(), block.size()) !=
      decoded.size()) {
    throw CorruptDataError("a Zstandard block is damaged");
  }
}

void decode_bitshuffle(Encoding encoding, Bytes stored, std::size_t pixel_bytes, std::size_t size,
                       const PieceHandler& handle) {
  const ChunkLayout layout = read_chunk_layout(stored, size, 8 * pixel_bytes);
  parallel_blocks(layout.block_count(), 128, [&](std::size_t begin, std::size_t end) {
    // Vector code may read a mask's eight bytes where it needs one.
    std::vector<std::byte> planes(layout.block_size + 8), pixels(layout.block_size);
    for (std::size_t block = begin; block < end; ++block) {
      const std::size_t first = block * layout.block_size;
      const std::size_t length = std::min(layout.block_size, layout.blocked_size - first);
      (encoding == Encoding::bitshuffle_lz4 ? expand_lz4 : expand_zstd)(layout.block(stored, block),
                                                                        std::span(planes).first(length));
      planes_to_pixels(reinterpret_cast<const std::uint8_t*>(planes.data()), length / pixel_bytes,
                       static_cast<int>(pixel_bytes), reinterpret_cast<std::uint8_t*>(pixels.data()));
      handle(first / pixel_bytes, std::span(pixels).first(length));
    }
  });
  if (size > layout.blocked_size) {
    handle(layout.blocked_size / pixel_bytes, stored.subspan(layout.offsets.back(), size - layout.blocked_size));
  }
}

void decode_byte_offsets(Bytes stored, std::size_t pixel_count, const PieceHandler& handle) {
  ByteOffsetReader reader(stored);
  std::array<std::uint32_t, 4096> piece;
  for (std::size_t first = 0; first < pixel_count; first += piece.size()) {
    const auto pixels = std::span(piece).first(std::min(piece.size(), pixel_count - first));
    reader.read(pixels);
    handle(first, std::as_bytes(pixels));
  }
}

std::vector<std::byte> expand_lz4_chunk(Bytes stored, std::size_t size) {
  const ChunkLayout layout = read_chunk_layout(stored, size, 1);
  std::vector<std::byte> pixels(size);
  parallel_for(layout.block_count(), [&](std::size_t index) {
    const std::size_t first = index * layout.block_size;
    const auto decoded = std::span(pixels).subspan(first, std::min(layout.block_size, size - first));
    const Bytes block = layout.block(stored, index);
    if (block.size() == decoded.size()) {
      std::ranges::copy(block, decoded.begin());
    } else {
      expand_lz4(block, decoded);
    }
  });
  return pixels;
}

std::vector<std::byte> inflate(Bytes stored, std::size_t size) {
  std::vector<std::byte> pixels(size);
  uLongf length = size;
  if (uncompress(reinterpret_cast<Bytef*>(pixels.data()), &length, reinterpret_cast<const Bytef*>(stored.data()),
                 stored.size()) != Z_OK ||
      length != size) {
    throw CorruptDataError("the gzip stream is damaged, or not of the frame's size");
  }
  return pixels;
}

std::vector<std::byte> unshuffle_bytes(Bytes shuffled, std::size_t pixel_bytes) {
  std::vector<std::byte> pixels(shuffled.size());
  const std::size_t count = shuffled.size() / pixel_bytes;
  for (std::size_t byte = 0; byte < pixel_bytes; ++byte) {
    for (std::size_t i = 0; i < count; ++i) pixels[i * pixel_bytes + byte] = shuffled[byte * count + i];
  }
  return pixels;
}

}  // namespace

void decode_pieces(Encoding encoding, Bytes stored, int pixel_bytes, std::size_t pixel_count,
                   const PieceHandler& handle) {
  const std::size_t size = pixel_count * pixel_bytes;
  switch (encoding) {
    case Encoding::raw:
      if (stored.size() != size) {
        throw CorruptDataError(fmt::format("the frame holds {} bytes, not {}", stored.size(), size));
      }
      return handle(0, stored);
    case Encoding::bitshuffle_lz4:
    case Encoding::bitshuffle_zstd:
      return decode_bitshuffle(encoding, stored, pixel_bytes, size, handle);
    case Encoding::lz4:
      return handle(0, expand_lz4_chunk(stored, size));
    case Encoding::deflate:
      return handle(0, inflate(stored, size));
    case Encoding::shuffle_deflate:
      return handle(0, unshuffle_bytes(inflate(stored, size), pixel_bytes));
    case Encoding::byte_offset:
      if (pixel_bytes != 4) throw CorruptDataError("byte offsets are read as 32-bit pixels only");
      return decode_byte_offsets(stored, pixel_count, handle);
    case Encoding::missing:
      break;
  }
  throw CorruptDataError("the frame has no data");
}

void decode_frame(Encoding encoding, Bytes stored, int pixel_bytes, std::span<std::byte> pixels) {
  decode_pieces(encoding, stored, pixel_bytes, pixels.size() / pixel_bytes, [&](std::size_t first, Bytes piece) {
    std::ranges::copy(piece, pixels.begin() + static_cast<std::ptrdiff_t>(first * pixel_bytes));
  });
}

}  // namespace friedel
