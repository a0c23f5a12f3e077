#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image_analysis/spots/spot_sums.h"

namespace friedel {

/// The spots of consecutive frames. Pixels join across edges and corners within a frame, and join the same pixel of
/// the next frame. Runs are joined by one operation, so the spots do not depend on how a sweep was shared out.
class SpotRun {
 public:
  SpotRun() = default;
  /// One frame's strong pixels, in ascending order.
  SpotRun(int frame, std::span<const StrongPixel> pixels, int image_width);

  /// Adds the frames that follow these. With `connect` false no spot continues into them, as for stills.
  void append(SpotRun later, bool connect = true);
  /// By first frame, then position.
  std::vector<FoundSpot> finish() &&;

 private:
  struct Member {
    std::uint32_t pixel, spot;
  };

  bool has_frames_ = false;
  std::vector<SpotSums> open_;  // Spots on the first or the last frame, which may go on
  std::vector<Member> first_frame_, last_frame_;
  std::vector<std::vector<FoundSpot>> closed_;
};

}  // namespace friedel
