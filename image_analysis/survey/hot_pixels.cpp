#include "image_analysis/survey/hot_pixels.h"

#include <algorithm>
#include <array>

#include "common/parallel.h"
#include "image_analysis/survey/survey_block.h"

namespace friedel {
namespace {

constexpr int least_hot_sum = 9;

bool is_hot(const BackgroundImage& image, int x, int y) {
  // Spots can happen to hit a pixel in every group, but not in most frames.
  if (const auto block = image.block_of(x, y);
      block && image.blocks[*block] < 0.7 * image.at(x, y).steady * image.groups)
    return false;
  std::array<std::uint16_t, 8> neighbours{};
  int count = 0;
  for (int j = std::max(y - 1, 0); j <= std::min(y + 1, image.height - 1); ++j) {
    for (int i = std::max(x - 1, 0); i <= std::min(x + 1, image.width - 1); ++i) {
      if ((i != x || j != y) && image.at(i, j).is_valid()) neighbours[count++] = image.at(i, j).total;
    }
  }
  if (count == 0) return false;
  // Up to three neighbours may be hot too. On a ring or an edge, more than that are high.
  const auto typical = neighbours.begin() + (count - 1) / 2;
  std::nth_element(neighbours.begin(), typical, neighbours.end(), std::greater());
  const double level = static_cast<double>(*typical) / image.groups;
  return image.at(x, y).steady > 3 * level + 5 * std::sqrt(level) + (least_hot_sum - 1);
}

}  // namespace

PixelMask remove_hot_pixels(BackgroundImage& image) {
  PixelMask hot(image.pixels.size());
  if (!image.free_of_spots) return hot;
  const auto found = map_blocks(image.height, 64, [&](std::size_t begin, std::size_t end) {
    std::vector<std::size_t> pixels;
    for (int y = static_cast<int>(begin); y < static_cast<int>(end); ++y) {
      for (int x = 0; x < image.width; ++x) {
        const int steady = image.at(x, y).steady;
        if (steady < least_hot_sum) continue;
        // A quick way out for nearly all: a hot pixel is well above at least one of those beside it.
        const auto is_close = [&](int i) {
          return i >= 0 && i < image.width && image.at(i, y).is_valid() &&
                 steady * image.groups < 2 * image.at(i, y).total;
        };
        if (is_close(x - 1) && is_close(x + 1)) continue;
        if (is_hot(image, x, y)) pixels.push_back(static_cast<std::size_t>(y) * image.width + x);
      }
    }
    return pixels;
  });
  for (const std::size_t pixel : concatenate(found)) {
    hot.exclude(pixel);
    image.pixels[pixel] = {pixel_code::masked, 0};
    if (const auto block =
            image.block_of(static_cast<int>(pixel % image.width), static_cast<int>(pixel / image.width))) {
      image.blocks[*block] = invalid_block;
    }
  }
  return hot;
}

bool is_fixed_feature(const FoundSpot& found, const BackgroundImage& image, const PixelMask& hot_pixels) {
  if (hot_pixels.excludes(found.peak_pixel)) return true;
  const SurveyPixel& pixel = image.pixels[found.peak_pixel];
  if (!image.free_of_spots || !pixel.is_valid() || image.frames == 0) return false;
  const double level = static_cast<double>(pixel.total) / image.frames;
  return level > 1.5 * found.spot.background &&
         found.spot.peak + found.spot.background < level + 5 * std::sqrt(level) + 2;
}

}  // namespace friedel
