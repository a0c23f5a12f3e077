#include "image_analysis/spots/spot_sums.h"

#include <algorithm>

namespace friedel {
namespace {

constexpr double weights_per_count = 16, units_per_background = 1024;
constexpr int pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};

}  // namespace

void SpotSums::add(const StrongPixel& pixel, int x, int y, int frame) {
  const auto weight = static_cast<std::uint64_t>(
      std::max(1.0, (static_cast<double>(pixel.counts) - pixel.background) * weights_per_count));
  const int position[3] = {x, y, frame};
  weight_ += weight;
  for (int i = 0; i < 3; ++i) {
    first_[i] += weight * position[i];
    least_[i] = std::min(least_[i], position[i]);
  }
  for (int i = 0; i < 6; ++i) second_[i] += weight * position[pairs[i][0]] * position[pairs[i][1]];
  background_ += static_cast<std::uint64_t>(pixel.background * units_per_background);
  peak_ = std::max(peak_, weight << 32 | pixel.index);
  last_frame_ = std::max(last_frame_, frame);
  ++pixels_;
  clipped_ |= pixel.clipped != 0;
}

void SpotSums::add(const SpotSums& other) {
  weight_ += other.weight_;
  for (int i = 0; i < 3; ++i) {
    first_[i] += other.first_[i];
    least_[i] = std::min(least_[i], other.least_[i]);
  }
  for (int i = 0; i < 6; ++i) second_[i] += other.second_[i];
  background_ += other.background_;
  peak_ = std::max(peak_, other.peak_);
  last_frame_ = std::max(last_frame_, other.last_frame_);
  pixels_ += other.pixels_;
  clipped_ |= other.clipped_;
}

FoundSpot SpotSums::spot() const {
  const auto weight = static_cast<double>(weight_);
  double offset[3];
  for (int i = 0; i < 3; ++i) offset[i] = static_cast<double>(first_[i] - weight_ * least_[i]) / weight;
  const auto centroid = [&](int i) { return static_cast<float>(least_[i] + 0.5 + offset[i]); };
  const auto moment = [&](int which) {
    const auto [i, j] = pairs[which];
    const std::uint64_t about_corner =
        second_[which] - first_[i] * least_[j] - first_[j] * least_[i] + weight_ * least_[i] * least_[j];
    return static_cast<float>(static_cast<double>(about_corner) / weight - offset[i] * offset[j]);
  };
  return {{centroid(0), centroid(1), centroid(2), moment(0), moment(1), moment(2), moment(3), moment(4), moment(5),
           static_cast<float>(weight / weights_per_count),
           static_cast<float>(static_cast<double>(peak_ >> 32) / weights_per_count),
           static_cast<float>(static_cast<double>(background_) / units_per_background / pixels_), pixels_, least_[2],
           last_frame_, clipped_},
          static_cast<std::uint32_t>(peak_)};
}

}  // namespace friedel
