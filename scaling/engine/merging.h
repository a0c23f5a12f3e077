#pragma once

#include "common/math/random.h"
#include "scaling/engine/weighing.h"

namespace friedel::scaling {

/// The sigma that files hold. The merge weighs by it, so that other programs get the same from those files.
FRIEDEL_HD inline float stored_sigma(const ScaledSample& sample) { return 1 / std::sqrt(sample.weight); }

/// The sums over a reflection's accepted samples that its merged values and its statistics come from.
struct MergeSums {
  double weight[2][2], weighted[2][2];  ///< For each hand, and each of its two random halves
  double distance;                      ///< Of |I - mean|
  double distance_in_hand[2];           ///< The same from the hand's own mean
  double weighted_square;               ///< Of weight (I - mean)²
  std::uint32_t count[2];

  FRIEDEL_HD HandSums hands() const {
    return {{weight[0][0] + weight[0][1], weight[1][0] + weight[1][1]},
            {weighted[0][0] + weighted[0][1], weighted[1][0] + weighted[1][1]},
            {count[0], count[1]}};
  }
  bool operator==(const MergeSums&) const = default;
};

/// For each reflection: its sums.
struct MergeReflection {
  const Sample* samples;
  const Reflection* reflections;
  const ScaledSample* scaled;
  const ReflectionMeans* means;
  MergeSums* results;

  FRIEDEL_HD void operator()(std::size_t index) const {
    const Reflection reflection = reflections[index];
    const std::size_t end = reflection.first + reflection.count;
    MergeSums sums{};
    Random random(index);
    std::uint32_t left[2] = {means[index].count[0], means[index].count[1]};
    // The hands' odd samples go to opposite halves.
    std::uint32_t wanted[2] = {(left[0] + 1) / 2, left[1] / 2};
    for (std::size_t i = reflection.first; i < end; ++i) {
      if (scaled[i].verdict != Verdict::accepted) continue;
      const int hand = samples[i].hand, half = random.below(left[hand]--) < wanted[hand] ? 0 : 1;
      if (half == 0) --wanted[hand];
      sums.weight[hand][half] += weight(i);
      sums.weighted[hand][half] += weight(i) * scaled[i].intensity;
      ++sums.count[hand];
    }
    const HandSums hands = sums.hands();
    if (hands.total_count() > 1) {
      const double mean = hands.mean(), hand_means[2] = {hands.mean(0), hands.mean(1)};
      for (std::size_t i = reflection.first; i < end; ++i) {
        if (scaled[i].verdict != Verdict::accepted) continue;
        sums.distance += std::fabs(scaled[i].intensity - mean);
        sums.distance_in_hand[samples[i].hand] += std::fabs(scaled[i].intensity - hand_means[samples[i].hand]);
        sums.weighted_square += weight(i) * math::square(scaled[i].intensity - mean);
      }
    }
    results[index] = sums;
  }

 private:
  FRIEDEL_HD double weight(std::size_t i) const { return 1 / math::square<double>(stored_sigma(scaled[i])); }
};

}  // namespace friedel::scaling
