#include "symmetry/laue_trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/log.h"

#include "common/parallel.h"
#include "symmetry/equivalence.h"
#include "symmetry/pair_scatter.h"
#include "symmetry/reindex.h"
#include "symmetry/settings.h"

namespace friedel::symmetry {
namespace {

constexpr double trial_size = 12'000, trial_per_sweep = 4000, largest_trial = 100'000;
/// Fewer cannot fit an absorption surface, nor show a small difference.
constexpr std::size_t smallest_trial = 300;

bool is_subgroup(const Rotations& part, const Rotations& whole) {
  return std::ranges::all_of(part, [&](const Mat3& rotation) { return contains(whole, rotation); });
}

/// The largest group above the likeliest one whose further rotations poor scales could have spoilt.
const Rotations& highest_possible(const LaueScores& scores) {
  constexpr double least_correlation = 0.35, fewest_pairs = 30, largest_misfit = 1;  // The last in degrees
  const Rotations* highest = &scores.groups.front().rotations;
  for (const ScoredGroup& group : scores.groups) {
    const auto is_possible = [&](const ScoredRotation& scored) {
      if (!contains(group.rotations, scored.rotation) || contains(scores.groups.front().rotations, scored.rotation))
        return true;
      return scored.agreement.pairs >= fewest_pairs && 1 - scored.agreement.disagreement > least_correlation &&
             scored.obliquity < largest_misfit;
    };
    if (group.rotations.size() > highest->size() && is_subgroup(scores.groups.front().rotations, group.rotations) &&
        std::ranges::all_of(scores.rotations, is_possible)) {
      highest = &group.rotations;
    }
  }
  return *highest;
}

/// Whole, sound observations, on the input's axes.
UnmergedData draw_trial(const UnmergedData& data, const Lattice& lattice, SampleReach reach) {
  const double wanted = std::min(trial_size + trial_per_sweep * static_cast<double>(data.sweeps.size()), largest_trial);
  const double share = reach.share_for(wanted);
  const IndexMap to_niggli(lattice.from_input);
  const OrbitSampler sampler(lattice.rotations);
  const Mat3 basis = cell_of(symmetrised(lattice.metric, lattice.rotations)).reciprocal_basis();
  UnmergedData trial{.sweeps = data.sweeps};
  trial.observations =
      join_arrays(map_blocks(data.observations.size(), 1 << 14, [&](std::size_t begin, std::size_t end) {
        std::vector<Observation> drawn;
        for (const Observation& seen : std::span(data.observations).subspan(begin, end - begin)) {
          const auto hkl = to_niggli(seen.hkl);
          if (!hkl || sampler.rank(*hkl) >= share || seen.flags != 0 || seen.fraction < 0.9F || !is_usable(seen))
            continue;
          if (length(basis * to_vec3(*hkl)) <= reach.limit) drawn.push_back(seen);
        }
        return drawn;
      }));
  return trial;
}

double normal_density(double x, double mean, double variance) {
  return math::exp(-math::square(x - mean) / (2 * variance)) / std::sqrt(variance);
}

/// The odds that only `lower` is a symmetry, from how much worse the other rotations of the higher group agree.
double odds_of_lower(const ScatterRatio& found, double lower_order, double higher_order, bool looks_twinned) {
  // True rotations differ in what the scales leave of the absorption. Friedel mates share most of it.
  constexpr double spread_of_rotation = 0.35;
  const double usual = lower_order == 1 ? 0.3 : 0.1;
  const double usual_spread = spread_of_rotation * std::sqrt(1 / lower_order + 1 / (higher_order - lower_order));
  constexpr double least_spread = 0.08, spread_if_false = 0.2;
  // Relative differences, from a twin of 0.47 to a loose pseudo-symmetry.
  constexpr std::array differences{0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.28, 0.4};
  const double prior = looks_twinned ? 0.3 : 0.01, variance = math::square(found.error) + math::square(least_spread);
  const double mean = usual * found.systematic;
  const double ratio =
      std::clamp(found.logarithm, mean - found.error, found.expected_for(differences.back()) + 3 * found.error);
  double if_false = 0;
  for (const double difference : differences) {
    const double expected = found.expected_for(difference);
    if_false += normal_density(ratio, mean + expected, variance + math::square(spread_if_false * expected));
  }
  return prior * if_false / differences.size() /
         (normal_density(ratio, mean, variance + math::square(usual_spread * found.systematic)) + 1e-30);
}

/// The parts of the true subgroup stand out too, but less, as some of the pairs beyond them agree.
double likelihood_beside(const ScatterRatio& found, const ScatterRatio& best) {
  constexpr double least_spread = 0.15;
  const double variance = math::square(found.error) + math::square(best.error) + math::square(least_spread);
  return math::exp(-math::square(std::max(best.logarithm - found.logarithm, 0.0)) / (2 * variance));
}

/// The relative difference that the group's rotations are shown to stay below; infinite if one was not tested.
double hidden_difference(const PairScatter& scatter, const Rotations& group) {
  const std::vector<Rotations> lower = subgroups(group);
  double largest = 0;
  for (const Rotations& part : lower) {
    const auto lies_above = [&](const Rotations& other) {
      return other.size() > part.size() && other.size() < group.size() && is_subgroup(part, other);
    };
    if (part.size() == group.size() || std::ranges::any_of(lower, lies_above)) continue;
    const std::optional<ScatterRatio> found = scatter.ratio(group, part);
    if (!found) return math::infinity;
    const double bound = math::exp(std::max(found->logarithm, 0.0) + 2.5 * found->error) - 1;
    largest = std::max(largest, found->baseline * std::sqrt(bound));
  }
  return largest;
}

/// Hands each group's probability down to the subgroups that the scatter speaks for.
void weigh_subgroups(const PairScatter& scatter, const Rotations& highest, LaueScores& scores) {
  std::vector<ScoredGroup>& groups = scores.groups;
  const auto order = [](const ScoredGroup& group) { return static_cast<double>(group.rotations.size()); };
  std::ranges::stable_sort(groups, std::greater{}, order);
  for (auto higher = groups.begin(); higher != groups.end(); ++higher) {
    if (higher->probability < 1e-3 || !is_subgroup(higher->rotations, highest)) continue;
    std::vector<std::optional<ScatterRatio>> ratios;
    ScatterRatio best;
    for (auto lower = higher + 1; lower != groups.end(); ++lower) {
      const auto found = ratios.emplace_back(is_subgroup(lower->rotations, higher->rotations)
                                                 ? scatter.ratio(higher->rotations, lower->rotations)
                                                 : std::nullopt);
      if (found && found->logarithm - found->error > best.logarithm - best.error) best = *found;
    }
    std::vector<double> odds(ratios.size());
    double total = 1;
    for (int i = 0; i < std::ssize(ratios); ++i) {
      if (!ratios[i]) continue;
      odds[i] = odds_of_lower(*ratios[i], order(higher[i + 1]), order(*higher), scores.looks_twinned);
      total += odds[i] *= likelihood_beside(*ratios[i], best);
      if (odds[i] < 0.01) continue;
      log::debug(
          fmt::format("symmetry: {} of {} rotations agree {:.2f} ± {:.2f} better than the rest, in the logarithm",
                      order(higher[i + 1]), order(*higher), ratios[i]->logarithm, ratios[i]->error));
    }
    higher->probability /= total;
    for (int i = 0; i < std::ssize(odds); ++i) higher[i + 1].probability += odds[i] * higher->probability;
  }
  std::ranges::stable_sort(groups, std::greater{}, &ScoredGroup::probability);
}

}  // namespace

LaueScores rescore_after_scaling(const UnmergedData& data, const Lattice& lattice, const std::vector<Mat3>& turns,
                                 SampleReach reach, LaueScores rough, const TrialScaler& scale) {
  const Rotations highest = highest_possible(rough);
  rough.hidden_difference = rough.groups.front().rotations.size() > 1 ? math::infinity : 0;
  if (highest.size() == 1) return rough;
  UnmergedData trial = draw_trial(data, lattice, reach);
  if (trial.observations.size() < smallest_trial) return rough;

  const GroupOnAxes axes = conventional_setting(lattice, highest);
  std::vector<Mat3> changes;
  for (const Mat3& turn : turns) changes.push_back(snapped(axes.setting * turn * lattice.from_input));
  reindex(trial, changes, axes.group->centring_type());
  trial.cell = cell_of(changed_metric(axes.setting, symmetrised(lattice.metric, highest)));
  trial.space_group = axes.group->xhm();
  scale(trial);

  Lattice of_trial = lattice;
  of_trial.from_input = snapped(inverse(axes.setting));
  LaueScores scores = std::move(rough);
  if (highest.size() > scores.groups.front().rotations.size()) {
    const SampleReach all{math::infinity, static_cast<double>(trial.observations.size())};
    scores = score_laue_groups(normalised_sample(trial, of_trial, all, Scales::applied), lattice);
    scores.hidden_difference = math::infinity;
  }
  const PairScatter scatter(trial, of_trial.from_input, highest);
  for (ScoredRotation& scored : scores.rotations) scored.scatter = scatter.relative_error(scored.rotation);
  // Multiple scattering makes the equivalents of electron diffraction differ far more than its Friedel mates.
  if (!data.sweeps[0].beam.is_of_electrons()) weigh_subgroups(scatter, highest, scores);
  const Rotations& chosen = scores.groups.front().rotations;
  if (is_subgroup(chosen, highest)) scores.hidden_difference = hidden_difference(scatter, chosen);
  return scores;
}

}  // namespace friedel::symmetry
