#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/model/experiment.h"

namespace friedel {

/// How far a reciprocal lattice point lies outside the Ewald sphere, in 1/Å.
inline double excitation_error(Vec3 reciprocal, Vec3 s0) { return length(reciprocal + s0) - length(s0); }

/// How far from the Ewald sphere a crystal's spots are seen: a mosaic spread, which gives way to the constant width
/// of small domains at low resolution.
struct RockingWidth {
  double angle = 0.0015;  ///< Radians
  double knee = 0.15;     ///< The 1/d at which the two are equal

  /// A standard deviation in 1/Å.
  double at(double inverse_d) const { return angle * std::sqrt(knee * knee + inverse_d * inverse_d); }
};

/// The part of a reflection that one still recorded. The members mean what those of Observation do, but there is
/// no Lorentz factor.
struct Partial {
  std::int16_t h = 0, k = 0, l = 0;
  std::uint16_t flags = 0;
  float intensity = 0, background_variance = 0, variance_per_intensity = 0;
  float x = 0, y = 0, correction = 1, background = 0;

  Miller hkl() const { return {h, k, l}; }
  /// From counting, if `expected` is what it should have measured.
  double variance(double expected) const {
    return background_variance + variance_per_intensity * (expected > 0 ? expected : 0);
  }
};

/// One crystal on one still.
struct Shot {
  Mat3 basis;  ///< Columns a*, b*, c* in the laboratory
  RockingWidth width;
  int sweep = 0, frame = 0;
  std::uint64_t first = 0;  ///< Of its partials
  std::uint32_t count = 0;
  bool other_cell = false;  ///< It lies outside the main cluster of cells, and is not merged
};

/// Integrated stills. All crystals are on one primitive cell, each in any of the settings that its lattice allows.
struct StillData {
  std::vector<Experiment> sweeps;  ///< One for each series of images
  std::vector<Shot> shots;         ///< By sweep and frame
  std::span<const Partial> partials;
  std::shared_ptr<const void> storage;  ///< Keeps `partials` alive

  std::span<const Partial> of(const Shot& shot) const { return partials.subspan(shot.first, shot.count); }
};

}  // namespace friedel
