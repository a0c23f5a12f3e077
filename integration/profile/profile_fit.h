#pragma once

#include <array>

#include "image_analysis/frame_batch.h"
#include "integration/engine/shoebox.h"

namespace friedel {

using LevelValues = std::array<double, profile_levels>;

/// Of a sum of codes that may have wrapped below zero.
double photons_in(std::uint32_t sum, CodeScale scale);

/// One reflection's sums, in photons and shares of its profile.
struct LevelData {
  LevelData(const ShoeboxSums& sums, CodeScale scale);

  /// Takes off the photons that neighbours are thought to put into each level.
  void subtract(const LevelValues& of_neighbours);
  void leave_out(int level);
  /// Takes the background from the outermost level, which has `photons` of the reflection for each unit of its profile.
  void level_on_rim(double photons);
  /// The variance of a level's net photons, without the reflection's own.
  double noise(int level) const;
  double total() const;

  LevelValues net{};         ///< Above background
  LevelValues background{};  ///< With the variance of the readout
  LevelValues profile{};

  LevelValues foreign{};           ///< The neighbours' photons
  double fraction = 0;             ///< The sum of `profile`
  double background_level = 0;     ///< In a plain pixel
  double background_variance = 0;  ///< Relative, of that estimate
  bool has_outliers = false;       ///< Whether a level was left out
};

/// Photons of the whole reflection, with variance = background_variance + variance_per_photon * photons.
struct FittedIntensity {
  double photons = 0;
  double background_variance = 0, variance_per_photon = 0;
  LevelValues weights{};  ///< What a photon in each level adds
  double rescaling = 1;   ///< Of the learnt profile, so that it adds up to one
};

/// The Poisson maximum-likelihood fit, which turns into summation for strong reflections.
/// `ratios` are of the measured profile to the model's, in each level. The fraction must be above zero.
FittedIntensity fit_profile(const LevelData& data, const LevelValues& ratios);

/// The reduced chi² of the levels.
double misfit_of(const FittedIntensity& fit, const LevelData& data, const LevelValues& ratios);

}  // namespace friedel
