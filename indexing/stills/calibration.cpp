#include "indexing/stills/calibration.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/parallel.h"
#include "indexing/given_cell.h"
#include "indexing/lattice.h"
#include "indexing/search/basis_choice.h"
#include "indexing/stills/cell_clusters.h"
#include "indexing/stills/crystal_fit.h"

namespace friedel {
namespace {

using namespace indexing;

constexpr std::size_t trial_stills = 32, refined_stills = 256;

std::vector<Still> evenly_spread(std::span<const Still> stills, std::size_t wanted) {
  const std::size_t count = std::min(wanted, stills.size());
  std::vector<Still> chosen;
  for (std::size_t i = 0; i < count; ++i) chosen.push_back(stills[i * stills.size() / count]);
  return chosen;
}

/// From the half with more spots. The very fullest would be those with several lattices.
std::vector<Still> promising(std::span<const Still> hits) {
  std::vector<Still> stills = evenly_spread(hits, 8 * trial_stills);
  std::ranges::stable_sort(stills, std::greater{}, [](const Still& still) { return still.spots.size(); });
  stills.resize(std::min(stills.size(), std::max(trial_stills, stills.size() / 2)));
  return evenly_spread(stills, trial_stills);
}

/// The reduced cells that the FFT search finds on single stills, by clusters.
std::vector<Mat3> discover_cells(StillIndexer& indexer, std::span<const Still> stills, const Experiment& experiment) {
  constexpr std::size_t enough_alike = 8, most_cells = 5;
  VectorSearch search(indexer.backend(), indexer.warnings());
  std::vector<Mat3> found;
  std::vector<CellCluster> clusters;
  for (const Still& still : stills) {
    const std::vector<StillPoint> points = points_of(experiment, still);
    for (const std::size_t count : {300, 100}) {
      std::vector<Vec3> innermost;
      for (std::size_t i = 0; i < std::min(count, points.size()); ++i) innermost.push_back(points[i].position);
      const std::size_t before = found.size();
      for (const Basis& basis : find_bases(search, PointCloud(innermost))) {
        const auto crystal = fit_crystal(points, basis.axes, {.axes = basis.axes, .cell_spread = 0.02});
        if (crystal) found.push_back(reducing_change(inverse(crystal->basis)) * inverse(crystal->basis));
      }
      if (found.size() > before || points.size() < 130) break;
    }
    clusters = cluster_cells(found, 0.03, most_cells);
    if (!clusters.empty() && clusters.front().members.size() >= enough_alike) break;
  }
  std::vector<Mat3> cells;
  for (const CellCluster& cluster : clusters) cells.push_back(reducing_change(cluster.axes) * cluster.axes);
  return cells;
}

int count_crystals(std::span<const Still> stills) {
  int count = 0;
  for (const Still& still : stills) count += static_cast<int>(still.crystals.size());
  return count;
}

/// Keeps the cell and geometry that explain the stills best. A cell that is too large pays for its density of points.
class Contest {
 public:
  Contest(StillIndexer& indexer, std::vector<Still> stills, bool keep_distance)
      : indexer_(indexer), stills_(std::move(stills)), keep_distance_(keep_distance) {}

  void enter(Experiment experiment, StillModel model) {
    indexer_.index(stills_, experiment, model, 1);
    if (count_crystals(stills_) == 0) return;
    refine_geometry(stills_, keep_distance_, experiment, model);
    indexer_.index(stills_, experiment, model, 1);
    double evidence = 0;
    for (const Still& still : stills_) evidence += still.crystals.empty() ? 0 : still.crystals.front().evidence;
    if (evidence <= 1.02 * evidence_) return;
    evidence_ = evidence;
    best_ = {std::move(experiment), model, count_crystals(stills_)};
  }
  std::span<const Still> stills() const { return stills_; }
  bool is_won() const { return best_ && 2 * best_->crystals > std::ssize(stills_); }
  const std::optional<Calibration>& best() const { return best_; }

 private:
  StillIndexer& indexer_;
  std::vector<Still> stills_;
  bool keep_distance_;
  double evidence_ = 0;
  std::optional<Calibration> best_;
};

double distance_between(PixelPosition a, PixelPosition b) {
  return std::sqrt(math::square(a.x - b.x) + math::square(a.y - b.y));
}

}  // namespace

std::optional<Calibration> calibrate_stills(StillIndexer& indexer, std::span<const Still> hits,
                                            const SweepSpots& searched, const IndexingOptions& options,
                                            const std::optional<StillModel>& known) {
  const Experiment& header = searched.experiment;
  std::vector<Experiment> geometries{header};
  if (const auto& centre = searched.background_centre;
      centre && !options.beam_centre_given && distance_between(*centre, header.beam_centre()) > 1.5) {
    geometries.emplace_back(header).set_beam_centre(*centre);
  }
  Contest contest(indexer, promising(hits), options.distance_given);
  for (const Experiment& geometry : geometries) {
    if (known) {
      contest.enter(geometry, *known);
      continue;
    }
    for (const Mat3& axes :
         options.cell ? hint_from(options).axes : discover_cells(indexer, contest.stills(), geometry)) {
      contest.enter(geometry, {.axes = axes});
    }
  }
  std::optional<Calibration> best = contest.best();
  if (!best) return best;
  refine_calibration(indexer, hits, options, *best);
  const PixelPosition was = header.beam_centre(), now = best->experiment.beam_centre();
  if (distance_between(was, now) > 2) {
    indexer.warnings().push_back(
        {"beam_centre_moved",
         fmt::format("the beam centre is at {:.1f}, {:.1f} pixels, not at the header's {:.1f}, {:.1f}", now.x, now.y,
                     was.x, was.y)});
  }
  return best;
}

void refine_calibration(StillIndexer& indexer, std::span<const Still> hits, const IndexingOptions& options,
                        Calibration& calibration) {
  constexpr int plenty = 30;
  std::vector<Still> stills = evenly_spread(hits, refined_stills);
  indexer.index(stills, calibration.experiment, calibration.model, 1);
  const int count = count_crystals(stills);
  if (count < std::min(calibration.crystals, plenty)) return;
  refine_geometry(stills, options.distance_given, calibration.experiment, calibration.model);
  calibration.crystals = count;
}

}  // namespace friedel
