#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "common/model/spot.h"
#include "image_analysis/spots/strong_pixel.h"

namespace friedel {

/// A spot with what is needed to tell it from a fixed feature of the images.
struct FoundSpot {
  Spot spot;
  std::uint32_t peak_pixel = 0;

  bool operator==(const FoundSpot&) const = default;
};

/// Integer sums over strong pixels, so that the parts of a spot may be joined in any order.
class SpotSums {
 public:
  void add(const StrongPixel& pixel, int x, int y, int frame);
  void add(const SpotSums& other);
  FoundSpot spot() const;

 private:
  // These wrap round. Moments about a point within the spot are small, and come out right all the same.
  std::uint64_t weight_ = 0;
  std::array<std::uint64_t, 3> first_{};
  std::array<std::uint64_t, 6> second_{};
  std::uint64_t background_ = 0;
  std::uint64_t peak_ = 0;  // The strongest pixel's weight, then its index
  std::array<int, 3> least_{std::numeric_limits<int>::max(), std::numeric_limits<int>::max(),
                            std::numeric_limits<int>::max()};
  int last_frame_ = 0, pixels_ = 0;
  bool clipped_ = false;
};

}  // namespace friedel
