#pragma once

#include <vector>

#include "common/model/unmerged_data.h"
#include "scaling/symmetry/expected_intensity.h"
#include "scaling/symmetry/lattice.h"

namespace friedel::symmetry {

inline bool is_measured(float intensity, float sigma) {
  return std::isfinite(intensity) && std::isfinite(sigma) && sigma > 0;
}

inline bool is_usable(const Observation& observation) {
  return is_measured(observation.intensity, observation.sigma) && observation.hkl != Miller{} &&
         !(observation.flags & Observation::rejected);
}

/// A normalised intensity, compressed at the top so that neither an outlier nor an error of scale counts for much.
struct SamplePoint {
  Miller hkl{};
  float value = 0, noise = 0;
  int sweep = 0;
};

SamplePoint compressed(const Miller& hkl, double e_squared, double sigma, int sweep);

/// Some thousands of usable observations from all over the data, on the axes that `change` leads to.
std::vector<IntensityPoint> survey(const UnmergedData& data, const Mat3& change);

/// Strong observations on the Niggli cell, in whole sets of those that the lattice's rotations relate. They are
/// normalised in resolution and direction, and along each scan, which takes out most of the scale and the decay.
std::vector<SamplePoint> normalised_sample(const UnmergedData& data, const Lattice& lattice);

}  // namespace friedel::symmetry
