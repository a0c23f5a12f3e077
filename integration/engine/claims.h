#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "integration/engine/slice.h"

namespace friedel {

/// Which pixels of one frame the reflections lay claim to, a bit for each. Setting bits commutes, so the maps do not
/// depend on the order of the reflections.
struct Claims {
  std::uint32_t* foreground;
  std::uint32_t* core;
  std::uint32_t* contested;  ///< In two or more foregrounds

  /// In each map, with room to read a few past the last pixel's.
  FRIEDEL_HD static std::size_t words_for(std::size_t pixel_count) { return pixel_count / 32 + 4; }
  FRIEDEL_HD static Claims at(std::uint32_t* memory, std::size_t words) {
    return {memory, memory + words, memory + 2 * words};
  }
  FRIEDEL_HD static bool is_set(const std::uint32_t* map, std::size_t pixel) {
    return ((map[pixel / 32] >> (pixel % 32)) & 1U) != 0;
  }
  /// Of this pixel and at least 31 more.
  static std::uint64_t bits_from(const std::uint32_t* map, std::size_t pixel) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, map + pixel / 32, sizeof bits);
    return bits >> (pixel % 32);
  }
};

/// Calls `visit(word, bits)` for the pixels of a slice within `reach`.
template <class Visit>
FRIEDEL_HD void for_each_word(const Slice& slice, float reach, int image_width, Stripes own, const Visit& visit) {
  const PixelSpan rows = slice.rows(reach);
  for (int row = rows.begin + own.offset; row < rows.end; row += own.step) {
    const PixelSpan columns = slice.columns(row, reach);
    std::size_t pixel = static_cast<std::size_t>(row) * image_width + columns.begin;
    for (int left = columns.end - columns.begin; left > 0;) {
      const int count = std::min(left, 32 - static_cast<int>(pixel % 32));
      visit(pixel / 32, (~0U >> (32 - count)) << (pixel % 32));
      pixel += count;
      left -= count;
    }
  }
}

/// `set_bits(word, bits)` sets them and returns the word as it was.
template <class SetBits>
FRIEDEL_HD void claim(const Slice& slice, const Claims& claims, int image_width, const SetBits& set_bits,
                      Stripes own = {}) {
  for_each_word(slice, core_reach, image_width, own,
                [&](std::size_t word, std::uint32_t bits) { set_bits(claims.core[word], bits); });
  for_each_word(slice, foreground_reach, image_width, own, [&](std::size_t word, std::uint32_t bits) {
    if (const std::uint32_t taken = set_bits(claims.foreground[word], bits) & bits)
      set_bits(claims.contested[word], taken);
  });
}

}  // namespace friedel
