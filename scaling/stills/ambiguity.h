#pragma once

#include <span>
#include <vector>

#include "scaling/stills/index_grouping.h"

// Where a lattice has more symmetry than its intensities, each crystal was indexed in any of several settings. Each
// in turn takes the one that agrees best with the mean of all the others, until none changes (Kabsch 2014). A pass
// costs time in proportion to the observations, not to the pairs of crystals.
namespace friedel::scaling {

/// A normalised intensity, less its crystal's mean.
struct ShotPoint {
  Miller hkl{};
  float value = 0, weight = 0;
};
using ShotPoints = std::vector<ShotPoint>;

struct Alignment {
  symmetry::Rotations group;
  symmetry::Rotations settings;  ///< The distinct ways to index, the identity first
  std::vector<int> chosen;       ///< For each crystal
};

/// Aligns the crystals under each of the candidates, subgroups of `lattice`. Returns the largest group that predicts
/// intensities which took no part in that about as well as any.
Alignment resolve_ambiguity(std::span<const ShotPoints> shots, const Cell& cell, const symmetry::Rotations& lattice,
                            const std::vector<symmetry::Rotations>& candidates);

}  // namespace friedel::scaling
