#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "image_analysis/frame_batch.h"

// Small squares of pixels are kept for each frame. Their sums show even the faint fringes of spots, which in a crowded
// pattern outweigh the background, and which single pixels cannot tell from it.
namespace friedel {

inline constexpr int most_survey_frames = 32;
inline constexpr int survey_block_size = 4;
/// The total of a block that must not be used.
inline constexpr std::uint32_t invalid_block = ~0U;

/// Whole blocks, row by row.
FRIEDEL_HD inline std::size_t survey_block_count(int width, int height) {
  return static_cast<std::size_t>(width / survey_block_size) * (height / survey_block_size);
}

/// Of the pixels that are not masked; saturating.
FRIEDEL_HD inline std::uint16_t sum_block(const FrameView& frame, int column, int row) {
  const std::uint16_t* codes = frame.codes + frame.index(column * survey_block_size, row * survey_block_size);
  std::uint32_t sum = 0;
  for (int y = 0; y < survey_block_size; ++y, codes += frame.width) {
    for (int x = 0; x < survey_block_size; ++x) sum += codes[x] == pixel_code::masked ? 0 : codes[x];
  }
  return static_cast<std::uint16_t>(sum < 0xFFFF ? sum : 0xFFFF);
}

/// A block's counts in all frames, estimated from those in which it has no spot: at least half of them.
/// `sums` is its sum in the first frame, and the others follow at `stride`.
FRIEDEL_HD inline std::uint32_t fold_block(const std::uint16_t* sums, std::size_t stride, int frames) {
  float limit = 0xFFFF, mean = 0;
  for (int kept_before = frames + 1;;) {
    int total = 0, kept = 0;
    for (int frame = 0; frame < frames; ++frame) {
      const std::uint16_t sum = sums[frame * stride];
      if (static_cast<float>(sum) > limit) continue;
      total += sum;
      ++kept;
    }
    if (kept == kept_before || 2 * kept < frames || kept == 0) break;
    kept_before = kept;
    mean = static_cast<float>(total) / static_cast<float>(kept);
    limit = 1.2F * mean + 3 * std::sqrt(mean) + 1.5F;
  }
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative
  return static_cast<std::uint32_t>(mean * static_cast<float>(frames) + 0.5F);
}

}  // namespace friedel
