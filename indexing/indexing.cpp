#include "indexing/indexing.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/log.h"
#include "common/parallel.h"
#include "indexing/crystal_groups.h"
#include "indexing/detector_check.h"
#include "indexing/given_cell.h"
#include "indexing/other_lattices.h"
#include "indexing/spot_sample.h"

namespace friedel {
namespace {

std::string describe(const Cell& cell) {
  return fmt::format("{:.2f} {:.2f} {:.2f} {:.1f} {:.1f} {:.1f}", cell.a, cell.b, cell.c, cell.alpha, cell.beta,
                     cell.gamma);
}

struct MeanSquare {
  int count = 0;
  double sum = 0;

  void add(const MeanSquare& other) { *this = {count + other.count, sum + other.sum}; }
  double root() const { return std::sqrt(sum / std::max(count, 1)); }
};

CellMeasurement measure_cell(const indexing::GeometryModel& model, const std::optional<indexing::Refinement>& refined) {
  indexing::Parameters mean{};
  for (int sweep = 0; sweep < static_cast<int>(model.sweeps.size()); ++sweep) {
    const indexing::Parameters own = model.mean_parameters(sweep);
    for (int i = 0; i < indexing::parameter::count; ++i) mean[i] += own[i] / static_cast<double>(model.sweeps.size());
  }
  SquareMatrix covariance(6);
  for (int i = 0; i < 6; ++i) covariance(i, i) = 1e-4;
  return {(Mat3::identity() + indexing::strain_tensor(mean)) * model.basis,
          refined ? refined->equations.covariance(indexing::parameter::strain, 6) : covariance};
}

Warning second_lattice_warning(const indexing::GeometryModel& first, const std::vector<indexing::Solution>& others,
                               const indexing::Centroids& centroids) {
  std::string message =
      fmt::format("the images show {} lattices, of which the first indexes {:.0f} % of the strong spots",
                  others.size() + 1, 100 * indexing::measure_agreement(first, centroids).share());
  for (const indexing::Solution& other : others) {
    message += fmt::format("; another, with the cell {}, indexes {:.0f} %",
                           describe(Cell::from_reciprocal_basis(other.model.shared_basis())),
                           100 * indexing::measure_agreement(other.model, centroids).share());
  }
  return {Finding::second_lattice, message};
}

// Refines one crystal with the whole sample, and writes its sweeps into the result.
void finish(indexing::VectorSearch& search, indexing::CrystalGroup& group,
            const std::vector<indexing::SampledSweep>& sampled, const std::vector<SweepSpots>& sweeps,
            IndexingResult& result) {
  // The weights and the ice rings were judged in a geometry that may have been wrong.
  indexing::SweepGroup afresh;
  indexing::Solution& solution = group.solution;
  for (int i = 0; i < static_cast<int>(group.members.size()); ++i) {
    afresh.add(indexing::SweepData(solution.model.experiment(i), sampled[group.members[i]].sample));
    solution.model.sweeps[i].mosaicity = afresh.model.sweeps[i].mosaicity;
  }
  std::optional<indexing::Refinement> refined = indexing::polish(solution, afresh.centroids, {});
  std::vector<indexing::Solution> others = indexing::find_other_lattices(search, solution.model, afresh.centroids);
  if (const indexing::Solution* stronger = indexing::stronger_twin(solution.model, others, afresh.centroids)) {
    solution = *stronger;
    refined = indexing::polish(solution, afresh.centroids, {});
    others = indexing::find_other_lattices(search, solution.model, afresh.centroids);
  }
  const ModuleEdges& modules = sweeps[group.members[0]].modules;
  if (std::ranges::all_of(group.members, [&](int member) { return sweeps[member].modules == modules; })) {
    if (auto with_shifts = indexing::refine_detector(solution, afresh.centroids, modules)) {
      refined = std::move(with_shifts);
      others = indexing::find_other_lattices(search, solution.model, afresh.centroids);
    }
  }
  if (!others.empty()) result.warnings.push_back(second_lattice_warning(solution.model, others, afresh.centroids));

  if (const double share = indexing::measure_agreement(solution.model, afresh.centroids).share();
      others.empty() && share < 0.5) {
    result.warnings.push_back(
        {Finding::few_spots_indexed, fmt::format("the lattice indexes only {:.0f} % of the strong spots: it may be "
                                                 "wrong, or the crystal split",
                                                 100 * share)});
  }
  result.cells.push_back(measure_cell(solution.model, refined));
  const auto kept = std::make_shared<const indexing::Solution>(solution);
  for (int i = 0; i < static_cast<int>(group.members.size()); ++i) {
    IndexedSweep& sweep = result.sweeps[group.members[i]];
    sweep = {.experiment = indexing::Predictor(solution.model, i).experiment(), .solution = kept, .place = i};
    index_spots(sweeps[group.members[i]].spots, sweep);
    sweep.crystal = static_cast<int>(result.cells.size()) - 1;
    for (const indexing::Solution& other : others) sweep.other_lattices.push_back(*other.model.experiment(i).crystal);
  }
}

void report_sweeps(const std::vector<SweepSpots>& sweeps, IndexingResult& result) {
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    result.sweeps[i].indices.resize(sweeps[i].spots.size());
    const Experiment& refined = result.sweeps[i].experiment;
    const Warnings warnings =
        refined.crystal
            ? indexing::geometry_warnings(sweeps[i].experiment, refined)
            : Warnings{{Finding::sweep_not_indexed,
                        fmt::format("the lattice of the other sweeps does not index its {} spots, so it is left out",
                                    sweeps[i].spots.size())}};
    for (const Warning& warning : warnings) {
      result.warnings.push_back(
          {warning.code, (sweeps.size() > 1 ? fmt::format("sweep {}: ", i + 1) : "") + warning.message});
    }
  }
}

[[noreturn]] void explain_failure(indexing::VectorSearch& search, const std::vector<indexing::SampledSweep>& sampled,
                                  const std::vector<SweepSpots>& sweeps, const IndexingOptions& options) {
  std::size_t spots = 0;
  for (const SweepSpots& sweep : sweeps) spots += sweep.spots.size();
  if (options.cell) {
    const std::vector<indexing::CrystalGroup> free = indexing::group_by_crystal(search, sampled, {}, options);
    if (!free.empty()) {
      throw NoResultError(
          fmt::format(
              "the cell {} does not index the spots, but the primitive cell {} does: correct --cell, or leave it out",
              describe(*options.cell), describe(Cell::from_reciprocal_basis(free[0].solution.model.shared_basis()))),
          NoResultError::Cause::other_cell);
    }
  }
  throw NoResultError(
      fmt::format("no lattice indexes the {} spots: check the geometry that `friedel info` shows, and give "
                  "--beam-centre, --distance, --axis or --cell if you know them",
                  spots),
      NoResultError::Cause::no_lattice);
}

}  // namespace

void index_spots(const std::vector<Spot>& spots, IndexedSweep& sweep) {
  constexpr double outlier = 8 * 8;
  const indexing::Solution& solution = *sweep.solution;
  const indexing::Predictor predictor(solution.model, sweep.place);
  sweep.indices.assign(spots.size(), {});
  const indexing::CentroidMaker observe(predictor.experiment(), sweep.place,
                                        solution.model.sweeps[sweep.place].mosaicity);
  const auto parts = map_blocks(spots.size(), 2048, [&](std::size_t begin, std::size_t end) {
    MeanSquare places, angles;
    for (std::size_t i = begin; i < end; ++i) {
      if (!indexing::is_usable(spots[i], sweep.experiment.scan)) continue;
      indexing::Centroid seen = observe(spots[i]);
      const std::optional<indexing::PredictedCentroid> prediction = indexing::explain(predictor, seen);
      if (!prediction) continue;
      const Vec3 residual = prediction->residual;
      if (indexing::squared_deviation(residual, solution.errors.variances(seen, *prediction)) > outlier) continue;
      sweep.indices[i] = seen.hkl;
      places.add({1, residual.x * residual.x + residual.y * residual.y});
      if (seen.cut_share < 0.5) angles.add({1, residual.z * residual.z});
    }
    return std::pair(places, angles);
  });
  MeanSquare places, angles;
  for (const auto& part : parts) {
    places.add(part.first);
    angles.add(part.second);
  }
  sweep.indexed = places.count;
  sweep.rmsd_px = places.root();
  sweep.rmsd_frames = math::degrees(angles.root()) / sweep.experiment.scan.step;
}

IndexingResult index_and_refine(const Backend& backend, const std::vector<SweepSpots>& sweeps,
                                const IndexingOptions& options, StageClock& clock) {
  const indexing::CellHint hint = indexing::hint_from(options);
  IndexingResult result;
  indexing::VectorSearch search(backend, result.warnings);
  std::vector<indexing::SampledSweep> sampled;
  std::vector<indexing::CrystalGroup> groups;
  clock.run("indexing", [&] {
    for (const SweepSpots& sweep : sweeps) {
      Experiment header = sweep.experiment;
      header.crystal.reset();
      sampled.push_back({header,
                         header.scan.step > 0 ? indexing::sample_spots(header, sweep.spots) : std::vector<Spot>{},
                         sweep.background_centre});
      result.sweeps.push_back({header});
    }
    groups = hint.binding ? indexing::group_by_crystal(search, sampled, hint, options)
                          : indexing::group_by_majority(search, sampled, options);
    if (groups.empty()) explain_failure(search, sampled, sweeps, options);
  });
  clock.run("refinement", [&] {
    for (indexing::CrystalGroup& group : groups) finish(search, group, sampled, sweeps, result);
  });
  report_sweeps(sweeps, result);
  return result;
}

void warm_up_indexing(const Backend& backend) {
  if (!backend.is_gpu()) return;
  indexing::VectorSearch::use_gpu_from_now_on();
  try {
    const indexing::SearchPoint point{};
    const indexing::SearchDirection direction{};
    indexing::make_projection_engine(backend.sibling())->run({&point, 1}, {&direction, 1});
  } catch (GpuError& error) {
    recover_from(error, "indexing");
    log::debug(fmt::format("indexing: the GPU was not warmed up: {}", error.what()));
  }
}

}  // namespace friedel
