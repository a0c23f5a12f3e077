#pragma once

#include "common/math/elementary.h"
#include "common/portable.h"
#include "scaling/engine/records.h"

namespace friedel::scaling {

struct VarianceParts {
  double of[variance_source_count];
  double fixed;  ///< What no coefficient scales

  FRIEDEL_HD double total() const { return (of[counting] + of[proportional]) + (of[extrapolated] + of[ice]) + fixed; }
};

/// The variance that a scaled sample has if its reflection's intensity is `expected`. Its own counts play no part:
/// they would give low readings more weight, and bias the mean.
FRIEDEL_HD inline VarianceParts variance_parts(const Sample& sample, const ScaledSample& scaled, double expected,
                                               const VarianceModel& model) {
  constexpr double overload_error = 0.2;
  const double inverse_scale = 1 / scaled.scale;
  const double fixed = math::square(scaled.frame_error) + (sample.overloaded ? math::square(overload_error) : 0);
  const double background = sample.background_variance * inverse_scale * inverse_scale;
  const double* coefficient = model.coefficients;
  return {{coefficient[counting] * (background + sample.variance_per_intensity * inverse_scale * expected),
           coefficient[proportional] * expected * expected,
           coefficient[extrapolated] * math::square(sample.extrapolation * expected),
           sample.on_ice_ring ? coefficient[ice] * background : 0},
          fixed * expected * expected};
}

/// What one photon near the peak adds to a scaled sample's intensity.
FRIEDEL_HD inline double one_photon(const Sample& sample, const ScaledSample& scaled, const VarianceModel& model) {
  return model.coefficients[counting] * sample.variance_per_intensity / scaled.scale;
}

/// Close to the mean of a true intensity, given a measurement and Wilson's distribution of mean `prior`.
FRIEDEL_HD inline double expected_intensity(double measured, double variance, double prior) {
  const double sigma = std::sqrt(variance);
  const double centre = prior > 0 ? measured - variance / prior : measured;
  const double root = std::sqrt(centre * centre + 4 * variance);
  const double posterior = centre > 0 ? (centre + root) / 2 : 2 * variance / (root - centre);
  // Anisotropy, ice and pseudo-translations make reflections that the prior would not believe.
  return posterior > measured - 2 * sigma ? posterior : measured - 2 * sigma;
}

/// The normal equations of the factors by which the variance model's coefficients should change.
struct VarianceSums {
  double matrix[variance_source_count][variance_source_count];
  double right_side[variance_source_count];
  double degrees_of_freedom;

  bool operator==(const VarianceSums&) const = default;
};

/// For each block of reflections: one step of Fisher scoring, from each sample's distance to the mean of the others.
struct SumVariances {
  const Sample* samples;
  const Reflection* reflections;
  std::size_t reflection_count, block;
  const ScaledSample* scaled;
  const ReflectionMeans* means;
  VarianceModel model;
  bool mates_together;
  VarianceSums* results;

  FRIEDEL_HD void operator()(std::size_t index) const {
    VarianceSums sums{};
    for (std::size_t r = index * block; r < (index + 1) * block && r < reflection_count; ++r) {
      const ReflectionMeans& mean = means[r];
      if (mates_together) {
        if (mean.count[0] + mean.count[1] > 1) add(reflections[r], -1, mean.expected, sums);
      } else {
        for (int hand = 0; hand < 2; ++hand) {
          if (mean.count[hand] > 1) add(reflections[r], hand, mean.expected, sums);
        }
      }
    }
    results[index] = sums;
  }

 private:
  FRIEDEL_HD bool belongs(std::size_t i, int hand) const {
    return scaled[i].verdict == Verdict::accepted && (hand < 0 || samples[i].hand == hand);
  }

  FRIEDEL_HD void add(const Reflection& reflection, int hand, double expected, VarianceSums& sums) const {
    // Squares are capped, so that outliers count little; the second number is their mean for a normal distribution.
    // Below one photon, two more are no outlier, and a square says less of the variance than a normal one.
    constexpr double cap_in_sigmas = 3, capped_mean = 0.995007;
    const std::size_t end = reflection.first + reflection.count;
    // With fewer photons than this, the expected intensity owes too much to its prior to test a variance against.
    constexpr double fewest_photons = 10;
    double weight = 0, weighted = 0, photons = 0, spread[variance_source_count] = {};
    for (std::size_t i = reflection.first; i < end; ++i) {
      if (!belongs(i, hand)) continue;
      const VarianceParts parts = variance_parts(samples[i], scaled[i], expected, model);
      const double own = scaled[i].weight;
      weight += own;
      weighted += own * scaled[i].intensity;
      for (int k = 0; k < variance_source_count; ++k) spread[k] += own * own * parts.of[k];
      photons += 1 / (own * math::square(one_photon(samples[i], scaled[i], model)) + 1e-9);
    }
    if (photons < fewest_photons) return;
    for (std::size_t i = reflection.first; i < end; ++i) {
      const double own = scaled[i].weight, others = weight - own;
      if (!belongs(i, hand) || !(others > 1e-6 * own)) continue;
      const VarianceParts parts = variance_parts(samples[i], scaled[i], expected, model);
      const double per_others = 1 / others, freedom = others / weight, precision = own * freedom;
      const double distance = scaled[i].intensity - (weighted - own * scaled[i].intensity) * per_others;
      const double square = distance * distance * precision;
      const double photon = one_photon(samples[i], scaled[i], model) * std::sqrt(own);  // In sigmas
      const double cap = math::square(cap_in_sigmas + 2 * photon), information = freedom / (1 + photon * photon / 2);
      // What the fixed errors leave of the square is for the four sources to explain.
      double shares[variance_source_count], to_explain = (square < cap ? square : cap) * (1 / capped_mean) - 1;
      for (int k = 0; k < variance_source_count; ++k) {
        shares[k] = (parts.of[k] + (spread[k] - own * own * parts.of[k]) * per_others * per_others) * precision;
        to_explain += shares[k];
      }
      for (int k = 0; k < variance_source_count; ++k) {
        sums.right_side[k] += information * shares[k] * to_explain;
        for (int j = 0; j <= k; ++j) sums.matrix[k][j] += information * shares[k] * shares[j];
      }
      sums.degrees_of_freedom += freedom;
    }
  }
};

}  // namespace friedel::scaling
