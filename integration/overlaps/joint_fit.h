#pragma once

#include <vector>

#include "integration/overlaps/neighbours.h"
#include "integration/profile/learnt_profiles.h"

namespace friedel {

/// Shares out the photons of reflections that overlap. Each is fitted to what its neighbours leave, again and again,
/// which solves their joint least-squares problem.
class JointFit {
 public:
  JointFit(const ReflectionPlan& plan, PixelSet unused, CodeScale scale);

  /// Goes on from the last solution. `profiles` must outlive the calls below.
  void solve(const LearntProfiles& profiles);

  /// Without the neighbours' photons.
  LevelData data(Place place) const;
  /// How much of the reflection's profile its neighbours' could mimic, as a squared correlation: 0 for one alone.
  double dependence(Place place) const;

 private:
  /// Photons for a unit of each one's learnt profile.
  using Amplitudes = std::vector<std::vector<float>>;

  const LevelValues& ratios(Place place) const;
  /// What a unit of a neighbour's amplitude puts into each level.
  LevelValues spill(const Overlap& overlap) const;
  LevelData data(Place place, const std::vector<float>& of_own_block) const;
  /// Returns the sum of the squared changes, in sigmas.
  double improve(std::uint32_t block, std::vector<float>& amplitudes);

  const ReflectionPlan& plan_;
  CodeScale scale_;
  const LearntProfiles* profiles_ = nullptr;
  std::vector<BlockOverlaps> overlaps_;
  Amplitudes amplitudes_, next_;
  /// For each overlap, how far the reflection's amplitude falls as the neighbour's rises.
  std::vector<std::vector<float>> couplings_;
};

}  // namespace friedel
