#include "integration/overlaps/joint_fit.h"

#include <algorithm>
#include <numeric>

#include "common/parallel.h"

namespace friedel {

JointFit::JointFit(const ReflectionPlan& plan, PixelSet unused, CodeScale scale)
    : plan_(plan),
      scale_(scale),
      overlaps_(find_overlaps(plan, unused)),
      amplitudes_(plan.size()),
      next_(plan.size()),
      couplings_(plan.size()) {
  parallel_for(plan.size(), [&](std::size_t b) {
    amplitudes_[b].resize(plan[b].sums.size());
    if (!overlaps_[b].members.empty()) next_[b] = amplitudes_[b];
    couplings_[b].resize(overlaps_[b].overlaps.size());
  });
}

// Gauss and Seidel's method within a block. Other blocks are seen as the last round left them, so that the result
// does not depend on the threads.
void JointFit::solve(const LearntProfiles& profiles) {
  // The slowest error among reflections that can be told apart falls by a fifth in each round.
  constexpr int most_rounds = 24;
  constexpr double settled = 0.02;  // The rms change in sigmas
  profiles_ = &profiles;
  double members = 0;
  for (const BlockOverlaps& block : overlaps_) members += static_cast<double>(block.members.size());
  std::vector<double> changes(plan_.size());
  for (int round = 0; round < most_rounds; ++round) {
    parallel_for(plan_.size(), [&](std::size_t b) { changes[b] = improve(static_cast<std::uint32_t>(b), next_[b]); });
    parallel_for(plan_.size(), [&](std::size_t b) {
      for (const std::uint32_t i : overlaps_[b].members) amplitudes_[b][i] = next_[b][i];
    });
    if (std::accumulate(changes.begin(), changes.end(), 0.0) <= settled * settled * members) return;
  }
}

double JointFit::improve(std::uint32_t block, std::vector<float>& amplitudes) {
  double change = 0;
  for (const std::uint32_t index : overlaps_[block].members) {
    LevelData own = data({block, index}, amplitudes);
    profiles_->reject_outliers(own);
    const FittedIntensity fit = fit_profile(own, ratios({block, index}));
    // A negative neighbour is noise. It may go as far below zero as noise does, or the others would be biased.
    constexpr double most_negative = 4;
    const double variance = fit.background_variance + fit.variance_per_photon * (std::max(fit.photons, 0.0) + 1);
    const auto amplitude =
        static_cast<float>(fit.rescaling * std::max(fit.photons, -most_negative * std::sqrt(variance)));
    change += std::min(math::square(amplitude - amplitudes[index]) / variance, 1.0);
    amplitudes[index] = amplitude;
    std::uint32_t next = overlaps_[block].starts[index];
    for (const Overlap& overlap : overlaps_[block].of(index)) {
      const LevelValues shares = spill(overlap);
      couplings_[block][next++] = static_cast<float>(
          fit.rescaling * std::inner_product(shares.begin(), shares.end(), fit.weights.begin(), 0.0));
    }
  }
  return change;
}

const LevelValues& JointFit::ratios(Place place) const {
  return profiles_->ratios(place.block, plan_[place.block].reflections[place.index].inverse_d);
}

LevelValues JointFit::spill(const Overlap& overlap) const {
  const LevelValues& learnt = ratios(overlap.neighbour);
  LevelValues shares{};
  for (int level = 0; level < profile_levels; ++level)
    shares[level] = learnt[overlap.levels[level]] * overlap.shares[level] / Overlap::whole;
  return shares;
}

LevelData JointFit::data(Place place, const std::vector<float>& of_own_block) const {
  LevelData own(plan_[place.block].sums[place.index], scale_);
  LevelValues foreign{};
  for (const Overlap& overlap : overlaps_[place.block].of(place.index)) {
    const auto [block, index] = overlap.neighbour;
    const double amplitude = block == place.block ? of_own_block[index] : amplitudes_[block][index];
    const LevelValues shares = spill(overlap);
    for (int level = 0; level < profile_levels; ++level) foreign[level] += amplitude * shares[level];
  }
  own.subtract(foreign);
  // With no free pixel around it, the background was taken among the neighbours' fringes, which only the fit can take
  // off.
  if (const ShoeboxSums& sums = plan_[place.block].sums[place.index]; sums.fringe_area > sums.background_area / 4)
    own.level_on_rim(of_own_block[place.index] * ratios(place).back());
  return own;
}

LevelData JointFit::data(Place place) const { return data(place, amplitudes_[place.block]); }

double JointFit::dependence(Place place) const {
  if (overlaps_[place.block].is_buried[place.index]) return 1;
  double sum = 0;
  std::uint32_t next = overlaps_[place.block].starts[place.index];
  for (const Overlap& overlap : overlaps_[place.block].of(place.index)) {
    const auto [block, index] = overlap.neighbour;
    // A buried neighbour's photons are unknown, and might be any number.
    constexpr double harmless_coupling = 0.003;
    if (overlaps_[block].is_buried[index] && couplings_[place.block][next] > harmless_coupling) return 1;
    const std::span<const Overlap> theirs = overlaps_[block].of(index);
    const auto back = std::ranges::find(theirs, place, &Overlap::neighbour);
    if (back != theirs.end())
      sum +=
          couplings_[place.block][next] * couplings_[block][overlaps_[block].starts[index] + (back - theirs.begin())];
    ++next;
  }
  return sum;
}

}  // namespace friedel
