#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "image_analysis/frame_batch.h"

// Frames are summed in a few groups. A Bragg spot stands out in one or two of a pixel's sums, which are dropped.
namespace friedel {

inline constexpr int most_survey_groups = 4;

/// What the surveyed frames show at one pixel, without their spots.
struct SurveyPixel {
  /// Counts in all frames together, saturating; pixel_code::masked if any of them masks the pixel.
  std::uint16_t total = 0;
  /// The smallest of the groups' sums, if none is much above it; otherwise zero.
  std::uint16_t steady = 0;

  FRIEDEL_HD bool is_valid() const { return total != pixel_code::masked; }
  bool operator==(const SurveyPixel&) const = default;
};

FRIEDEL_HD inline std::uint16_t add_to_group(std::uint16_t sum, std::uint16_t code) {
  const auto room = static_cast<std::uint16_t>(pixel_code::overloaded - sum);
  const auto added = static_cast<std::uint16_t>(sum + (code < room ? code : room));
  return sum == pixel_code::masked || code == pixel_code::masked ? pixel_code::masked : added;
}

/// `sums` is a pixel's sum in the first group, and the others follow at `stride`.
FRIEDEL_HD inline SurveyPixel fold_groups(const std::uint16_t* sums, std::size_t stride, int groups) {
  std::uint32_t least = pixel_code::masked, second = pixel_code::masked, most = 0, total = 0;
  for (int group = 0; group < groups; ++group) {
    const std::uint32_t sum = sums[group * stride];
    second = std::min(second, std::max(least, sum));
    least = std::min(least, sum);
    most = std::max(most, sum);
    total += sum;
  }
  if (most == pixel_code::masked) return {pixel_code::masked, 0};
  const std::uint32_t typical = groups > 2 ? second : least;
  if (most > typical + 6) {
    const float limit = 1.3F * static_cast<float>(typical) + 6 * std::sqrt(static_cast<float>(typical)) + 6;
    std::uint32_t kept = 0;
    total = 0;
    for (int group = 0; group < groups; ++group) {
      if (static_cast<float>(sums[group * stride]) > limit) continue;
      total += sums[group * stride];
      ++kept;
    }
    total = (total * groups + kept / 2) / kept;
  }
  return {static_cast<std::uint16_t>(total < pixel_code::overloaded ? total : pixel_code::overloaded),
          static_cast<std::uint16_t>(most <= 4 * least ? least : 0)};
}

}  // namespace friedel
