#include "indexing/crystal_groups.h"

#include <algorithm>

#include "common/parallel.h"
#include "indexing/given_cell.h"
#include "indexing/lattice.h"
#include "indexing/spot_sample.h"

namespace friedel::indexing {
namespace {

// Such a sweep shows too little of the lattice to be trusted alone, while others are there to help.
bool is_slight(const SampledSweep& sweep) {
  return sweep.sample.size() < 200 || sweep.experiment.scan.frame_count * sweep.experiment.scan.step < 3;
}

struct Start {
  ProbedSolution found;
  std::vector<int> sweeps;
};

// Indexes the first waiting sweep: alone, or as one crystal with all others.
std::optional<Start> start_group(VectorSearch& search, const std::vector<SampledSweep>& sweeps,
                                 const std::vector<int>& waiting, const CellHint& hint, const IndexingOptions& options,
                                 ProbeDepth deepest, bool try_together) {
  constexpr std::size_t most_together = 24;
  std::vector<std::vector<int>> choices{{waiting.front()}};
  if (try_together && waiting.size() > 1) {
    choices.insert(is_slight(sweeps[waiting.front()]) ? choices.begin() : choices.end(),
                   std::vector(waiting.begin(),
                               waiting.begin() + static_cast<std::ptrdiff_t>(std::min(waiting.size(), most_together))));
  }
  // Every choice gets its chance in the header's geometry before any other geometry is tried.

  std::optional<Start> best;
  const auto share = [&] { return best ? best->found.solution.merit() : 0; };
  for (const ProbeDepth depth : {ProbeDepth::none, deepest}) {
    if (depth == ProbeDepth::none && choices.size() == 1) continue;
    for (const std::vector<int>& choice : choices) {
      std::vector<const SampledSweep*> chosen;
      for (const int i : choice) chosen.push_back(&sweeps[i]);
      std::optional<ProbedSolution> found = index_with_probe(search, chosen, hint, options, depth);
      if (found && found->solution.merit() > share() + 0.1) best = {std::move(*found), choice};
      const bool settled = depth == deepest || (best && best->found.solution.fits_closely());
      if (share() >= (settled ? convincing_share : beyond_doubt)) return best;
    }
  }
  return best;
}

bool belongs(const Agreement& agreement, double least_share) {
  return agreement.explained >= 3 + 2 * agreement.by_chance / 3 && agreement.share() > least_share;
}

/// How many of the spots near the beam lie near lattice points, if the solution's crystal is that of their sweep.
double least_seed(const Solution& solution, std::size_t inner) {
  // A fifth of another crystal's spots do so too.
  return (0.2 + 0.3 * solution.agreement.share()) * static_cast<double>(inner);
}

GeometryModel crystal_in_sweep(const Solution& solution, const Experiment& experiment, double mosaicity) {
  GeometryModel model{solution.model.basis, solution.model.shared};
  model.add_sweep(experiment, mosaicity);
  return model;
}

/// A few spots of a sweep, near the beam. Among hundreds of crystals, they spare most pairs a full comparison.
struct Glimpse {
  Glimpse() = default;
  explicit Glimpse(const SampledSweep& sweep)
      : spots(thinned(without_ice(innermost(SweepData(sweep.experiment, sweep.sample).centroids, 300)), 100, 3)) {}

  bool rules_out(const Solution& solution, const Experiment& experiment) const {
    constexpr double leniency = 0.8;
    const GeometryModel model = crystal_in_sweep(solution, experiment, solution.model.sweeps[0].mosaicity);
    const Centroids seed = assign_indices(predictors_of(model), solution.errors, spots);
    return static_cast<double>(seed.size()) < leniency * least_seed(solution, spots.size());
  }

  Centroids spots;  ///< If there are none, nothing is ruled out
};

// The sweep as a part of the solution, if the solution's crystal explains it.
std::optional<GeometryModel::Sweep> adopt(const Solution& solution, const SweepData& data,
                                          const GeometryModel::Sweep* already_refined, bool among_many) {
  // Among many crystals some lie almost alike, and one with a moved beam explains half of the other's spots.
  const double least_share = (among_many && already_refined == nullptr ? 0.8 : 0.5) * solution.agreement.share();
  GeometryModel model = crystal_in_sweep(solution, data.experiment, data.mosaicity);
  if (already_refined) model.sweeps[0] = *already_refined;
  const Agreement at_once = measure_agreement(model, data.centroids);
  const bool fits = belongs(at_once, least_share);
  if (fits && (already_refined || at_once.share() > 0.9 * solution.agreement.share())) return model.sweeps[0];

  // A goniometer's other axes are a little out of true: start again from the spots near the beam.
  const Centroids inner = innermost(data.centroids, 150 + data.centroids.size() / 100);
  const Centroids seed = assign_indices(predictors_of(model), solution.errors, inner);
  const bool promising = static_cast<double>(seed.size()) > least_seed(solution, inner.size());
  const std::optional<Solution> alone =
      promising ? develop(model, seed, data.centroids, {.cell_volume = false}) : std::nullopt;
  if (!alone || !belongs(alone->agreement, least_share) || alone->agreement.explained < at_once.explained) {
    return fits ? std::optional(model.sweeps[0]) : std::nullopt;
  }
  GeometryModel::Sweep sweep = alone->model.sweeps[0];
  for (int i = 0; i < parameter::count; ++i) sweep.own[i] += alone->model.shared[i] - model.shared[i];
  return sweep;
}

CrystalGroup gather(const Start& start, const std::vector<SampledSweep>& sweeps, const std::vector<Glimpse>& glimpses,
                    const std::vector<int>& waiting) {
  const Solution& found = start.found.solution;
  if (waiting.size() == 1) return {{waiting.front()}, found};
  std::vector<std::optional<GeometryModel::Sweep>> adopted(waiting.size());
  parallel_for(waiting.size(), [&](std::size_t turn) {
    const int i = waiting[turn];
    const auto place = static_cast<std::size_t>(std::ranges::find(start.sweeps, i) - start.sweeps.begin());
    const GeometryModel::Sweep* refined = place < start.sweeps.size() ? &found.model.sweeps[place] : nullptr;
    const Experiment experiment = start.found.change.applied_to(sweeps[i].experiment);
    if (refined == nullptr && !glimpses.empty() && glimpses[i].rules_out(found, experiment)) return;
    adopted[turn] = adopt(found, SweepData(experiment, sweeps[i].sample), refined, !glimpses.empty());
  });
  CrystalGroup group{{}, found};
  group.solution.model.sweeps.clear();
  for (std::size_t turn = 0; turn < waiting.size(); ++turn) {
    if (!adopted[turn]) continue;
    group.members.push_back(waiting[turn]);
    group.solution.model.sweeps.push_back(std::move(*adopted[turn]));
  }
  return group;
}

// A header's mistakes are repeated in the other headers that describe the same detector.
void carry_over(const GeometryChange& change, const Experiment& repaired, std::vector<SampledSweep>& sweeps,
                const std::vector<int>& waiting) {
  if (change == GeometryChange{}) return;
  const Detector detector = repaired.detector;
  for (const int i : waiting) {
    if (sweeps[i].experiment.detector == detector) sweeps[i].experiment = change.applied_to(sweeps[i].experiment);
  }
}

}  // namespace

std::vector<CrystalGroup> group_by_crystal(VectorSearch& search, std::vector<SampledSweep> sweeps, CellHint hint,
                                           const IndexingOptions& options) {
  std::vector<int> waiting;
  for (int i = 0; i < static_cast<int>(sweeps.size()); ++i) {
    if (!sweeps[i].sample.empty()) waiting.push_back(i);
  }
  std::ranges::stable_sort(waiting, std::greater{}, [&](int i) { return sweeps[i].sample.size(); });

  // By then the instrument is understood, and the next sweep is likely to be of yet another crystal.
  constexpr std::size_t crystals_before_glimpses = 5;
  std::vector<Glimpse> glimpses;
  std::vector<CrystalGroup> groups;
  bool try_together = true;
  int failures = 0;
  while (!waiting.empty()) {
    // Guessing is worth its time until the instrument is understood, and for the best few sweeps only.
    const ProbeDepth depth = groups.empty() && failures < 3 ? ProbeDepth::full : ProbeDepth::evidence;
    const std::optional<Start> start = start_group(search, sweeps, waiting, hint, options, depth, try_together);
    try_together = false;
    const int first = waiting.front();
    if (start) {
      if (glimpses.empty() && groups.size() >= crystals_before_glimpses) {
        glimpses.resize(sweeps.size());
        parallel_for(waiting.size(), [&](std::size_t i) { glimpses[waiting[i]] = Glimpse(sweeps[waiting[i]]); });
      }
      CrystalGroup group = gather(*start, sweeps, glimpses, waiting);
      if (!group.members.empty()) {
        const Mat3 axes = inverse(group.solution.model.shared_basis());
        if (groups.empty()) hint = {{axes}, true};
        group.solution.model.reindex(matching_change(axes, hint.axes[0]).value_or(Mat3::identity()));
        std::erase_if(waiting, [&](int i) { return std::ranges::count(group.members, i) > 0; });
        try_together = group.members.size() > 1;
        groups.push_back(std::move(group));
        carry_over(start->found.change, sweeps[first].experiment, sweeps, waiting);
        continue;
      }
    }
    std::erase(waiting, first);
    ++failures;
  }
  return groups;
}

std::vector<CrystalGroup> group_by_majority(VectorSearch& search, std::vector<SampledSweep> sweeps,
                                            const IndexingOptions& options) {
  const CellHint preferred = hint_from({.cell = options.preferred_cell, .space_group = options.preferred_group});
  std::vector<CrystalGroup> best;
  std::pair<bool, std::ptrdiff_t> best_standing{};
  for (;;) {
    std::vector<CrystalGroup> groups = group_by_crystal(search, sweeps, {}, options);
    if (groups.empty()) return best;
    std::pair standing{preferred.allows(groups[0].solution.model), std::ptrdiff_t{0}};
    for (const CrystalGroup& group : groups) {
      standing.second += std::ssize(group.members);
      for (const int member : group.members) sweeps[member].sample.clear();
    }
    if (standing > best_standing) std::tie(best, best_standing) = std::pair(std::move(groups), standing);
    const auto left = std::ranges::count_if(sweeps, [](const SampledSweep& sweep) { return !sweep.sample.empty(); });
    if (left == 0 || std::pair(true, left) <= best_standing) return best;
  }
}

}  // namespace friedel::indexing
