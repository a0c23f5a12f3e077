#pragma once

#include <optional>
#include <span>

#include "image_analysis/azimuthal/bin_table.h"
#include "image_analysis/spots/strong_pixel.h"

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
};

/// The bins that judge_image needs.
BinTable make_quality_table(Experiment experiment, const PixelMask& mask);

/// From an image's strong pixels, in ascending order, and its sums in that table's bins.
ImageQuality judge_image(const Experiment& experiment, const BinTable& table, std::span<const StrongPixel> strong,
                         std::span<const BinSums> sums);

}  // namespace friedel
