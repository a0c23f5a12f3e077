#include "common/codec/chunk_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/errors.h"

namespace friedel {
namespace {

std::uint64_t big_endian(std::span<const std::byte> bytes) {
  std::uint64_t value = 0;
  for (const std::byte byte : bytes) value = value << 8 | std::to_integer<std::uint64_t>(byte);
  return value;
}

[[noreturn]] void cut_short() { throw CorruptDataError("the compressed frame is cut short"); }

}  // namespace

ChunkLayout read_chunk_layout(std::span<const std::byte> stored, std::size_t decoded_size, std::size_t group_size) {
  if (stored.size() < ChunkLayout::header_size) cut_short();
  if (stored.size() > std::numeric_limits<std::int32_t>::max()) throw CorruptDataError("the frame is over 2 GiB");
  if (const std::uint64_t declared = big_endian(stored.first(8)); declared != decoded_size) {
    throw CorruptDataError(fmt::format("the compressed frame holds {} bytes, not {}", declared, decoded_size));
  }
  ChunkLayout layout{big_endian(stored.subspan(8, 4)), decoded_size - decoded_size % group_size};
  if (layout.block_size == 0 || layout.block_size % group_size != 0) {
    throw CorruptDataError(fmt::format("the compressed frame has blocks of {} bytes", layout.block_size));
  }
  layout.block_size = std::min(layout.block_size, std::max(layout.blocked_size, group_size));
  const std::size_t count = (layout.blocked_size + layout.block_size - 1) / layout.block_size;
  if (count > stored.size() / ChunkLayout::prefix_size) cut_short();
  layout.offsets.reserve(count + 1);
  std::size_t at = ChunkLayout::header_size;
  for (std::size_t block = 0; block < count; ++block) {
    if (at + ChunkLayout::prefix_size > stored.size()) cut_short();
    layout.offsets.push_back(static_cast<std::uint32_t>(at));
    const std::size_t size = ChunkLayout::prefix_size + big_endian(stored.subspan(at, ChunkLayout::prefix_size));
    at += size;
    // Each step would wait for the memory, but neighbouring blocks are of about one size.
    if (const std::size_t guess = at + 2 * size; guess > 128 && guess + 128 < stored.size()) {
      for (std::size_t near = guess - 96; near <= guess + 96; near += 64) __builtin_prefetch(&stored[near]);
    }
  }
  if (at + decoded_size - layout.blocked_size > stored.size()) cut_short();
  layout.offsets.push_back(static_cast<std::uint32_t>(at));
  return layout;
}

void append_big_endian(std::vector<std::byte>& bytes, std::uint64_t value, int size) {
  for (int i = size - 1; i >= 0; --i) bytes.push_back(static_cast<std::byte>(value >> (8 * i)));
}

}  // namespace friedel
