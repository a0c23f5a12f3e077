#include "indexing/lattice_finder.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/log.h"
#include "indexing/lattice.h"
#include "indexing/search/known_cell.h"
#include "indexing/spot_sample.h"

namespace friedel::indexing {
namespace {

/// A choice of spots for one search. Taking those nearest to the beam suits the search to any size of cell: their
/// indices are small whether the axes are 5 or 500 Å long.
struct Selection {
  double centre;      ///< Of the wedge, as a quantile of the spots' z
  double degrees;     ///< Of the wedge, unless it would hold too few spots
  double strongest;   ///< The share of the wedge's spots that is kept
  double innermost;   ///< The share of these that is left out, as what surrounds a beam stop may be no lattice
  std::size_t count;  ///< How many are then taken, from the beam outwards
};

constexpr Selection selections[] = {
    {0.5, 30, 0.7, 0, 1000},
    {0.2, 4, 0.6, 0.02, 800},     // Forgives a wrong beam centre or axis, and a crystal that moves
    {0.5, 180, 0.15, 0.1, 1500},  // Forgives much noise
    {0.75, 60, 0.5, 0.005, 250},  // Reaches the longest axes
};

Observations select_in_sweep(Observations spots, const Scan& scan, const Selection& selection) {
  constexpr double fewest_in_wedge = 500, fewest_strong = 150;
  const auto as_share = [&](double count) {
    return count / static_cast<double>(std::max<std::size_t>(spots.size(), 1));
  };
  const double centre = quantile(spots, &Observation::z, selection.centre);
  std::vector<double> distances;
  for (const Observation& seen : spots) distances.push_back(std::fabs(seen.z - centre));
  const double half_width =
      std::max(selection.degrees / (2 * scan.step), quantile(distances, as_share(fewest_in_wedge)));
  std::erase_if(spots, [&](const Observation& seen) { return std::fabs(seen.z - centre) > half_width; });

  const double weakest =
      quantile(spots, &Observation::counts, std::max(0.0, 1 - std::max(selection.strongest, as_share(fewest_strong))));
  std::erase_if(spots, [&](const Observation& seen) { return seen.counts < weakest; });
  const double inner = quantile(spots, &Observation::resolution, selection.innermost);
  std::erase_if(spots, [&](const Observation& seen) { return seen.resolution < inner; });
  return spots;
}

Observations select_spots(const SweepGroup& group, const Selection& selection) {
  Observations chosen;
  for (int sweep = 0; sweep < static_cast<int>(group.model.sweeps.size()); ++sweep) {
    const Observations part =
        select_in_sweep(those_with(group.observations,
                                   [&](const Observation& seen) { return seen.sweep == sweep && !seen.on_ice_ring; }),
                        group.model.sweeps[sweep].start.scan, selection);
    chosen.insert(chosen.end(), part.begin(), part.end());
  }
  return innermost(chosen, selection.count);
}

PointCloud cloud_of(GeometryModel model, const Observations& observations) {
  model.basis = Mat3::identity();
  const std::vector<Predictor> predictors = predictors_of(model);
  std::vector<Vec3> points;
  for (const Observation& seen : observations) points.push_back(predictors[seen.sweep].reciprocal_point(seen));
  return PointCloud(std::move(points));
}

std::optional<Solution> develop_basis(const Basis& basis, const PointCloud& cloud, const Observations& chosen,
                                      const SweepGroup& group, Liberty liberty) {
  Observations seed;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (!basis.fits(cloud.points()[i])) continue;
    seed.push_back(chosen[i]);
    seed.back().hkl = nearest_index(basis.axes * cloud.points()[i] - basis.offset);
  }
  GeometryModel model = group.model;
  model.basis = inverse(basis.axes);
  // A twelfth of any points fit by chance.
  const bool promising = static_cast<double>(seed.size()) > 0.15 * static_cast<double>(chosen.size());
  std::optional<Solution> solution = promising ? develop(model, seed, group.observations, liberty) : std::nullopt;

  const Cell cell = Cell::from_reciprocal_basis(solution ? solution->model.shared_basis() : model.basis);
  log::debug(
      fmt::format("indexing: {:.2f} {:.2f} {:.2f} {:.1f} {:.1f} {:.1f} fits {} of {} spots to {:.1f} Å, and "
                  "then explains {:.0f} % of all",
                  cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma, seed.size(), chosen.size(),
                  1 / cloud.reach(), solution ? 100 * solution->agreement.share() : 0));
  return solution;
}

double share_of(const std::optional<Solution>& solution) { return solution ? solution->agreement.share() : 0; }

// A much larger cell explains more in any case, so it must leave little unexplained.
bool is_better(const Solution& one, const Solution& other) {
  const double ratio = determinant(other.model.shared_basis()) / determinant(one.model.shared_basis());
  const double own = one.agreement.share(), others = other.agreement.share();
  if (ratio > 1.8 && others > 0.25) return 1 - own < 0.25 * (1 - others);
  if (ratio < 1 / 1.8 && own > 0.25) return 1 - others >= 0.25 * (1 - own);
  return own > 1.05 * others;
}

// Any cell can be turned so as to catch some of another lattice's spots.
bool is_part_of(const Solution& part, const Solution& whole, const Observations& observations) {
  if (part.agreement.share() > 0.4 * whole.agreement.share()) return false;
  const Observations own =
      those_with(explain_all(predictors_of(part.model), thinned(observations, 2000, 4)), is_indexed);
  return measure_agreement(whole.model, own).share() > 0.5;
}

}  // namespace

bool CellHint::allows(const GeometryModel& model) const {
  const Mat3 found = inverse(model.shared_basis());
  return !binding ||
         std::ranges::any_of(axes, [&](const Mat3& known) { return matching_change(found, known).has_value(); });
}

Finding find_lattice(VectorSearch& search, const SweepGroup& group, const CellHint& hint, Effort effort) {
  constexpr std::size_t fewest_spots = 13;
  std::optional<Solution> best, forbidden;
  std::vector<Vec3> tried_before;
  for (const Selection& selection : std::span(selections).first(effort.selections)) {
    const Observations chosen = select_spots(group, selection);
    const PointCloud cloud = cloud_of(group.model, chosen);
    if (chosen.size() < fewest_spots || cloud.points() == tried_before) continue;
    tried_before = cloud.points();

    const auto consider = [&](const Basis& basis, bool cell_volume) {
      std::optional<Solution> solution =
          develop_basis(basis, cloud, chosen, group, {effort.refine_instrument, cell_volume});
      if (!solution) return;
      std::optional<Solution>& holder = hint.allows(solution->model) ? best : forbidden;
      if (!holder || is_better(*solution, *holder)) holder = std::move(solution);
      if (best && forbidden && is_part_of(*best, *forbidden, group.observations)) best.reset();
    };
    for (const Basis& basis : find_bases(search, cloud)) consider(basis, true);
    if (share_of(best) < effort.enough && effort.orient_known_cell && !hint.axes.empty()) {
      if (const std::optional<Basis> basis = orient_cell(search, cloud, hint.axes.back())) consider(*basis, false);
    }
    if (share_of(best) >= effort.enough || share_of(forbidden) >= beyond_doubt) break;
  }
  return {best, std::max(share_of(best), share_of(forbidden))};
}

}  // namespace friedel::indexing
