#pragma once

#include <cstdint>

namespace friedel {

/// Connected strong pixels, joined across frames.
struct Spot {
  /// The centroid of the counts above background: pixels as in PixelPosition, frames as in Scan.
  float x = 0, y = 0, z = 0;
  /// Second moments about the centroid, with each count at its pixel's centre and in the middle of its frame.
  float xx = 0, yy = 0, zz = 0, xy = 0, xz = 0, yz = 0;
  float counts = 0;      ///< Above background
  float peak = 0;        ///< The strongest pixel, above background
  float background = 0;  ///< For one pixel of one frame
  std::int32_t pixels = 0;
  std::int32_t first_frame = 0, last_frame = 0;
  /// Nonzero if it touches a masked or overloaded pixel or the image's edge, which shifts the centroid.
  std::int32_t clipped = 0;

  bool operator==(const Spot&) const = default;
};

}  // namespace friedel
