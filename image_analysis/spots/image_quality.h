#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "image_analysis/azimuthal/bin_table.h"
#include "image_analysis/spots/spot_sums.h"

namespace friedel {

/// What one image shows of a crystal.
struct ImageQuality {
  /// Fewer spots are no sign of a crystal.
  static constexpr int least_spots = 5;

  int spots = 0;                     ///< Of two pixels or more, and not on a ring of ice that the image shows
  int ice_spots = 0;                 ///< Those on such a ring
  double intensity = 0;              ///< The counts of `spots`, above their background
  std::optional<double> resolution;  ///< The d in Å that one in twenty of them pass
  double ice = 0;                    ///< The strongest ice ring's height, as a share of the background below it
  std::optional<double> background;  ///< Mean counts of a pixel, less the spots. Nothing if no pixel is usable

  bool is_hit() const { return spots >= least_spots; }
};

/// The bins that judge_image needs.
BinTable make_quality_table(Experiment experiment, const PixelMask& mask);

struct JudgedImage {
  ImageQuality quality;
  std::vector<Spot> spots, ice_spots;  ///< Those that `quality` counts, from the beam outwards
};

/// From an image's strong pixels, in ascending order, the spots of those, and its sums in that table's bins.
JudgedImage judge_image(const Experiment& experiment, const BinTable& table, std::span<const StrongPixel> strong,
                        std::span<const FoundSpot> found_spots, std::span<const BinSums> sums);
/// The same where only the figures matter.
ImageQuality judge_image(const Experiment& experiment, const BinTable& table, std::span<const StrongPixel> strong,
                         std::span<const BinSums> sums);

/// The one with the most spots, and then the highest intensity. Nothing if none shows a crystal.
inline std::optional<std::size_t> best_image(std::span<const ImageQuality> images) {
  const auto best = std::ranges::max_element(
      images, {}, [](const ImageQuality& image) { return std::pair(image.spots, image.intensity); });
  if (best == images.end() || !best->is_hit()) return std::nullopt;
  return best - images.begin();
}

}  // namespace friedel
