#include "pipeline/sweep/sweep_indexing.h"

#include <fmt/format.h>

#include <numeric>

#include "common/log.h"
#include "indexing/slips.h"
#include "pipeline/evidence.h"
#include "pipeline/sweep/each_sweep.h"
#include "pipeline/sweep/kept_integration.h"
#include "pipeline/sweep/wedge_rules.h"

namespace friedel {
namespace {

SpotQuery spot_query(const JobOptions& options, const IndexedDataSet& found, std::size_t sweep) {
  return {options.spot_threshold, &found.wedges[sweep],
          found.data_set.sweeps.size() == 1 ? options.known_spots : nullptr};
}

void widen_search(const Job& job, const JobOptions& options, std::size_t sweep, Wedges wedges, IndexedDataSet& found,
                  Warnings& warnings) {
  found.wedges[sweep] = std::move(wedges);
  found.searched[sweep].spots = search_again(job, found.frames[sweep], spot_query(options, found, sweep),
                                             *found.survey(job, sweep, warnings), warnings);
}

/// The first sweeps whose headers put the detector and the beam as that of `sweep` does. They may include it.
std::vector<std::size_t> first_of_geometry(std::span<const Sweep> sweeps, std::size_t sweep) {
  constexpr std::size_t enough = 4;  // For one of their backgrounds to show the centre, if any does
  const Experiment& own = sweeps[sweep].experiment;
  std::vector<std::size_t> alike;
  for (std::size_t i = 0; i <= sweep && alike.size() < enough; ++i) {
    if (sweeps[i].experiment.beam == own.beam && sweeps[i].experiment.detector == own.detector) alike.push_back(i);
  }
  return alike;
}

IndexedDataSet search_sweeps(const Job& job, DataSet data_set, const JobOptions& options, Extent extent) {
  for (const Sweep& sweep : data_set.sweeps) {
    if (sweep.experiment.scan.step > 0) continue;
    throw FileError(
        sweep.name,
        "the headers give no rotation, and this job needs a rotation sweep. `friedel info` shows what they hold.");
  }
  IndexedDataSet found{.data_set = std::move(data_set)};
  const std::vector<Sweep>& sweeps = found.data_set.sweeps;
  std::vector<std::vector<std::size_t>> lend_centre;
  for (const Sweep& sweep : sweeps) {
    lend_centre.push_back(first_of_geometry(sweeps, lend_centre.size()));
    found.wedges.push_back((extent == Extent::wedges ? first_wedges : Wedges::covering)(sweep.experiment));
    found.frames.emplace_back(sweep, sweeps.size() == 1);
  }
  found.searched.resize(sweeps.size());
  found.surveys.resize(sweeps.size());
  const std::size_t room_for_surveys = job.resources.host_memory_budget() / 4;
  std::vector<Warnings> warnings(sweeps.size());
  for_each_sweep(job, sweeps, "spots", [&](const Job& own, std::size_t i) {
    SpotQuery query = spot_query(options, found, i);
    query.finds_centre = lend_centre[i].back() == i;
    Search search = search_frames(own, found.frames[i], query);
    const std::size_t bytes = search.survey.background.pixels.size() * sizeof(SurveyPixel);
    found.searched[i] = std::move(search.found);
    found.surveys[i] = std::make_shared<Survey>(std::move(search.survey));
    warnings[i] = std::move(search.warnings);
    while (std::optional<Wedges> wider = wider_wedges(found.searched[i], found.wedges[i]))
      widen_search(own, options, i, std::move(*wider), found, warnings[i]);
    if (i * bytes > room_for_surveys) found.surveys[i].reset();
  });
  found.warnings = found.data_set.warnings;
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    add_each_once(found.warnings, warnings[i]);
    std::optional<PixelPosition>& centre = found.searched[i].background_centre;
    for (const std::size_t other : lend_centre[i]) centre = centre ? centre : found.searched[other].background_centre;
  }
  return found;
}

void refuse_if_blank(const IndexedDataSet& found, log::Level level) {
  constexpr std::size_t fewest_spots = 5;  // Noise and zingers give a few
  std::size_t spots = 0;
  int frames = 0;
  for (const SweepSpots& sweep : found.searched) spots += sweep.spots.size();
  for (const Wedges& wedges : found.wedges) frames += wedges.frames_held();
  say_at(level, fmt::format("Found {} spots on {} frames", spots, frames));
  if (spots >= fewest_spots) return;
  throw NoResultError(
      fmt::format("{}: the images are blank: {} spots on {} frames. Check the beam, the shutter and the centring.",
                  found.data_set.sweeps.front().name, spots, frames),
      NoResultError::Cause::blank_images);
}

/// Returns the sweeps whose wedges leave the result in doubt.
std::vector<std::size_t> try_to_index(const Job& job, const JobOptions& options, IndexedDataSet& found) {
  std::vector<std::size_t> doubtful;
  for (std::size_t i = 0; i < found.wedges.size(); ++i) {
    if (!found.wedges[i].hold_all()) doubtful.push_back(i);
  }
  try {
    refuse_if_blank(found, options.log_level);
    found.indexing = {};
    found.indexing = index_and_refine(job.resources.backend("indexing", found.warnings), found.searched,
                                      indexing_options(options.reduction, options.overrides), job.clock);
  } catch (const NoResultError& error) {
    if (!doubtful.empty()) return doubtful;
    throw UnfinishedJob(error,
                        {.warnings = found.warnings,
                         .kept = options.keep_integration ? keep_sweeps(found.data_set, found.searched, {}) : nullptr,
                         .evidence = std::make_shared<Evidence>(evidence_of(found, job.clock))});
  }
  std::erase_if(doubtful, [&](std::size_t i) {
    const IndexedSweep& indexed = found.indexing.sweeps[i];
    return fits_every_wedge(found.searched[i], indexed, found.wedges[i]) &&
           !may_have_slipped(found.searched[i], indexed);
  });
  return doubtful;
}

IndexedDataSet search_and_index(const Job& job, DataSet data_set, const JobOptions& options, Extent extent) {
  IndexedDataSet found = search_sweeps(job, std::move(data_set), options, extent);
  while (true) {
    const auto doubtful = try_to_index(job, options, found);
    if (doubtful.empty()) break;
    for (const std::size_t i : doubtful)
      widen_search(job, options, i, Wedges::covering(found.searched[i].experiment), found, found.warnings);
  }
  add_each_once(found.warnings, found.indexing.warnings);
  return found;
}

DataSet cut_into(const DataSet& whole, const std::vector<SweepPiece>& pieces) {
  DataSet cut{{}, whole.warnings, whole.stated};
  for (const SweepPiece& piece : pieces) {
    Sweep& sweep = cut.sweeps.emplace_back(whole.sweeps[piece.sweep]);
    std::vector<int> frames(piece.end - piece.first);
    std::iota(frames.begin(), frames.end(), piece.first);
    sweep.frames = select_frames(sweep.frames, std::move(frames), sweep.name);
    sweep.experiment = piece_of(sweep.experiment, piece);
    if (piece.first == 0) continue;
    cut.warnings.push_back(
        {Finding::crystal_slipped,
         fmt::format("{}: the spots stop fitting one orientation at frame {}, so a new sweep starts there", sweep.name,
                     sweep.experiment.scan.first_frame_number)});
  }
  return cut;
}

}  // namespace

std::shared_ptr<const Survey> IndexedDataSet::survey(const Job& job, std::size_t sweep, Warnings& of_job) const {
  return surveys[sweep] ? surveys[sweep] : std::make_shared<Survey>(make_survey(job, frames[sweep], of_job));
}

IndexedDataSet index_data_set(const Job& job, const DataSet& data_set, const JobOptions& options, Extent extent) {
  IndexedDataSet found = search_and_index(job, data_set, options, extent);
  const std::vector<SweepPiece> pieces =
      cut_at_slips(job.resources.backend("indexing", found.warnings), found.searched, found.indexing,
                   indexing_options(options.reduction, options.overrides), job.clock);
  if (pieces.empty()) return found;
  found = {};
  return search_and_index(job, cut_into(data_set, pieces), options, Extent::all_frames);
}

void complete_search(const Job& job, const JobOptions& options, std::size_t sweep, IndexedDataSet& found) {
  if (found.wedges[sweep].hold_all()) return;
  widen_search(job, options, sweep, Wedges::covering(found.searched[sweep].experiment), found, found.warnings);
  job.clock.run("refinement", [&] { index_spots(found.searched[sweep].spots, found.indexing.sweeps[sweep]); });
}

Evidence evidence_of(const IndexedDataSet& found, StageClock& clock) {
  Evidence evidence;
  clock.run("report", [&] { evidence = evidence_of_sweeps(found.data_set, found.searched, found.indexing.sweeps); });
  return evidence;
}

}  // namespace friedel
