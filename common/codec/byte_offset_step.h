#pragma once

#include <cstddef>
#include <cstdint>

#include "common/portable.h"

namespace friedel {

/// One pixel of CBF's byte-offset stream: its difference from the one before, modulo 2^32.
struct ByteOffsetStep {
  static constexpr int longest = 15;

  std::uint32_t difference = 0;
  int size = 0;  ///< 1, 3, 7 or 15 bytes. If that is more than there were, the stream is cut short
};

FRIEDEL_HD inline ByteOffsetStep read_byte_offset_step(const std::uint8_t* bytes, std::size_t available) {
  if (bytes[0] != 0x80) return {static_cast<std::uint32_t>(static_cast<std::int8_t>(bytes[0])), 1};
  if (available < 3) return {0, 3};
  const auto half = static_cast<std::uint16_t>(bytes[1] | bytes[2] << 8);
  if (half != 0x8000) return {static_cast<std::uint32_t>(static_cast<std::int16_t>(half)), 3};
  const auto word = [bytes](int at) {
    return std::uint32_t{bytes[at]} | std::uint32_t{bytes[at + 1]} << 8 | std::uint32_t{bytes[at + 2]} << 16 |
           std::uint32_t{bytes[at + 3]} << 24;
  };
  if (available < 7) return {0, 7};
  if (word(3) != 0x80000000U) return {word(3), 7};
  return {available < ByteOffsetStep::longest ? 0 : word(7), ByteOffsetStep::longest};
}

}  // namespace friedel
