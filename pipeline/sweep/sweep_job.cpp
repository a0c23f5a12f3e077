#include "pipeline/sweep/sweep_job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>

#include "common/log.h"
#include "common/parallel.h"
#include "integration/profile/profile_estimation.h"
#include "pipeline/evidence_collector.h"
#include "pipeline/sweep/kept_integration.h"
#include "pipeline/sweep/sweep_work.h"

namespace friedel {
namespace {

void add_digest(RunReport& report, const std::string& stage, const std::vector<std::string>& parts) {
  const std::string joined = fmt::format("{}", fmt::join(parts, " "));
  report.digests.emplace_back(stage, md5_hex(joined));
}

std::string geometry_digest(const Experiment& experiment) {
  std::vector<Vec3> vectors{experiment.beam.s0(), experiment.goniometer.rotation_axis()};
  for (const Panel& panel : experiment.detector.panels)
    vectors.insert(vectors.end(), {panel.origin, panel.fast, panel.slow});
  if (!experiment.crystal) return content_digest(vectors);
  return content_digest(vectors) + content_digest(std::vector{experiment.crystal->basis}) +
         content_digest(experiment.crystal->basis_along_scan);
}

std::vector<SweepSpots> search_all(const JobContext& context, const DataSet& data_set, std::vector<SweepWork>& work) {
  for (const Sweep& sweep : data_set.sweeps) {
    if (sweep.experiment.scan.step > 0) continue;
    throw FileError(
        sweep.name,
        "the headers give no rotation, and this job needs a rotation sweep. `friedel info` shows what they hold.");
  }
  std::vector<SweepSpots> searched;
  std::size_t spots = 0;
  int frames = 0;
  for (std::size_t i = 0; i < work.size(); ++i) {
    work[i].sweep = &data_set.sweeps[i];
    spots += searched.emplace_back(search_sweep(context, work[i], work.size() == 1)).spots.size();
    frames += data_set.sweeps[i].experiment.scan.frame_count;
    if (context.evidence != nullptr) context.evidence->add_spots(static_cast<int>(i), 0, searched.back());
  }
  if (context.evidence != nullptr) context.evidence->add_warnings(context.warnings);
  log::info(fmt::format("Found {} spots on {} frames", spots, frames));
  if (spots < 5) {
    throw NoResultError(
        fmt::format("{}: the images are blank: {} spots on {} frames. Check the beam, the shutter and the centring.",
                    data_set.sweeps.front().name, spots, frames),
        NoResultError::Cause::blank_images);
  }
  return searched;
}

// Also sets each crystal's mosaicity.
std::vector<ProfileModel> model_profiles(const std::vector<SweepSpots>& searched, IndexingResult& indexing) {
  std::vector<std::vector<ProfileSample>> samples(searched.size());
  parallel_for(samples.size(), [&](std::size_t i) {
    const IndexedSweep& sweep = indexing.sweeps[i];
    if (sweep.experiment.crystal)
      samples[i] = choose_profile_samples(sweep.experiment, searched[i].spots, sweep.indices);
  });
  std::vector<ProfileModel> models(samples.size());
  std::optional<ProfileModel> pooled;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::optional<Crystal>& crystal = indexing.sweeps[i].experiment.crystal;
    if (!crystal) continue;
    if (samples[i].size() >= enough_profile_samples) {
      models[i] = estimate_profile_model(samples[i], true);
    } else {
      if (!pooled) pooled = estimate_profile_model(concatenate(samples), false);
      models[i] = *pooled;
    }
    if (!samples[i].empty()) crystal->mosaicity = effective_mosaicity(samples[i], models[i]);
    log::debug(fmt::format("Profile from {} spots: variances {:.3g}; prediction errors {:.3g}", samples[i].size(),
                           fmt::join(models[i].at(0.5), " "), fmt::join(models[i].prediction_error, " ")));
  }
  return models;
}

SweepSummary summarise(const Sweep& sweep, const SweepSpots& searched, const IndexedSweep& indexed) {
  const Experiment& experiment = indexed.experiment;
  return {sweep.name,
          experiment.scan.frame_count,
          experiment.beam_centre(),
          experiment.distance(),
          static_cast<int>(searched.spots.size()),
          indexed.indexed,
          indexed.rmsd_px,
          experiment.crystal->mosaicity};
}

}  // namespace

IndexingOptions indexing_options(const ReductionOptions& reduction, const HeaderOverrides& given) {
  return {reduction.cell, reduction.space_group, given.beam_centre.has_value(), given.axis.has_value(),
          given.distance.has_value()};
}

void report_overloads(std::int64_t count, Warnings& warnings) {
  if (count == 0) return;
  warnings.push_back({"overloads", fmt::format("{} observations have overloaded pixels, and were fitted to the rest of "
                                               "their profile. A weaker beam would measure them better",
                                               count)});
}

SweepJobResult process_sweeps(const DataSet& data_set, const SweepJobOptions& options, const Resources& resources,
                              StageClock& clock) {
  RunReport report{.warnings = data_set.warnings};
  const JobContext context{resources, options.progress, clock, report.warnings, options.evidence};
  const Backend backend = resources.backend("indexing and scaling", report.warnings);
  report.device = backend.name();
  const auto warming =
      std::async(backend.is_gpu() ? std::launch::async : std::launch::deferred, warm_up_indexing, backend);

  std::vector<SweepWork> work(data_set.sweeps.size());
  if (work.size() == 1) work[0].known_spots = options.known_spots;
  const std::vector<SweepSpots> searched = search_all(context, data_set, work);
  IndexingResult indexing =
      index_and_refine(backend, searched, indexing_options(options.reduction, options.overrides), clock);
  report.warnings.insert(report.warnings.end(), indexing.warnings.begin(), indexing.warnings.end());
  if (options.evidence != nullptr) options.evidence->add_indexing(searched, indexing);
  std::vector<ProfileModel> models;
  clock.run("profile_model", [&] { models = model_profiles(searched, indexing); });

  UnmergedData data;
  std::vector<std::string> spot_digests, geometry_digests, mask_digests;
  for (std::size_t i = 0; i < work.size(); ++i) {
    const IndexedSweep& indexed = indexing.sweeps[i];
    spot_digests.push_back(content_digest(searched[i].spots));
    geometry_digests.push_back(geometry_digest(indexed.experiment));
    if (!indexed.experiment.crystal) continue;
    log::info(fmt::format("Indexed {} of {} spots to {:.2f} pixels, on the cell {:.2f}", indexed.indexed,
                          searched[i].spots.size(), indexed.rmsd_px,
                          fmt::join(indexed.experiment.crystal->cell().parameters(), " ")));
    mask_digests.push_back(integrate_sweep(context, work[i], indexed, models[i], options.reduction.d_min,
                                           static_cast<int>(data.sweeps.size()), data.observations));
    data.sweeps.push_back(indexed.experiment);
    report.sweeps.push_back(summarise(data_set.sweeps[i], searched[i], indexed));
  }
  data.cell = data.sweeps.front().crystal->cell();
  log::info(fmt::format("Integrated {} observations", data.observations.size()));
  {
    const TraceRange range("digests");
    const auto is_overloaded = [](const Observation& o) { return (o.flags & Observation::overloaded) != 0; };
    report_overloads(std::ranges::count_if(data.observations, is_overloaded), report.warnings);
    add_digest(report, "spots", spot_digests);
    add_digest(report, "refinement", geometry_digests);
    add_digest(report, "shadows", mask_digests);
    add_digest(report, "integration", {content_digest(data.observations)});
  }
  if (options.evidence != nullptr) options.evidence->add_warnings(report.warnings);
  ReductionOptions reduction = options.reduction;
  reduction.refine_cell = [&](const Mat3& change, const std::string& group) {
    return refine_cell(indexing.cells, change, group);
  };
  UnmergedData unscaled = options.keep_integration ? data : UnmergedData{};
  Reduction reduced = reduce(backend, std::move(data), reduction, clock);
  if (options.keep_integration) {
    report.integrated = keep_integration(std::move(unscaled), reduced, data_set, searched, indexing, models);
  }
  return {std::move(reduced), std::move(report)};
}

}  // namespace friedel
