#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "image_analysis/spots/spot_sums.h"

namespace friedel {

/// The spots of consecutive frames. Each frame's pixels are grouped around their peaks, and groups join those that
/// they overlap on the next frame. Runs are joined by one operation, so the spots do not depend on how a sweep was
/// shared out.
class SpotRun {
 public:
  SpotRun() = default;
  /// One frame's strong pixels, in ascending order.
  SpotRun(int frame, std::span<const StrongPixel> pixels, int image_width);

  /// Adds the frames that follow these. With `connect` false no spot continues into them, as for stills.
  void append(SpotRun later, bool connect = true);
  /// By first frame, then position.
  std::vector<FoundSpot> finish() &&;
  /// The memory that it holds.
  std::size_t bytes() const;

 private:
  struct Member {
    std::uint32_t pixel, counts;
    std::uint32_t peak;  // Its place among the frame's members
    std::uint32_t spot;
  };

  /// Pairs of spots that continue from one frame to the next.
  static std::vector<std::pair<std::uint32_t, std::uint32_t>> links(const std::vector<Member>& before,
                                                                    const std::vector<Member>& after);

  bool has_frames_ = false;
  std::vector<SpotSums> open_;  // Spots on the first or the last frame, which may go on
  std::vector<Member> first_frame_, last_frame_;
  std::vector<std::vector<FoundSpot>> closed_;
  std::size_t closed_bytes_ = 0;
};

}  // namespace friedel
