#include "pipeline/sweep/sweep_measurement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "common/parallel.h"
#include "indexing/slips.h"
#include "integration/profile/profile_estimation.h"
#include "pipeline/evidence.h"
#include "pipeline/passes/learn.h"
#include "pipeline/passes/measure.h"
#include "pipeline/shown_frame.h"
#include "pipeline/sweep/each_sweep.h"
#include "pipeline/sweep/wedge_rules.h"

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

/// For each sweep.
struct Profiles {
  std::vector<HostArray<ProfileSample>> samples;
  std::vector<ProfileModel> models;
};

// Also sets each crystal's mosaicity.
Profiles model_profiles(const std::vector<SweepSpots>& searched, IndexingResult& indexing) {
  std::vector<HostArray<ProfileSample>> samples(searched.size());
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
      models[i] = estimate_profile_model(samples[i]);
    } else {
      if (!pooled) pooled = estimate_profile_model(join_arrays(samples));
      models[i] = *pooled;
    }
    if (!samples[i].empty()) crystal->mosaicity = effective_mosaicity(samples[i], models[i]);
    log::debug(fmt::format("Profile from {} spots: variances {:.3g}; prediction errors {:.3g}", samples[i].size(),
                           fmt::join(models[i].at(0.5), " "), fmt::join(models[i].prediction_error, " ")));
  }
  return {std::move(samples), std::move(models)};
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

/// The pieces of one series are of one crystal, even where it slipped or the goniometer moved it.
void join_crystals_of_series(std::vector<SweepSummary>& sweeps) {
  for (std::size_t i = 1; i < sweeps.size(); ++i) {
    if (sweeps[i].name != sweeps[i - 1].name) continue;
    for (const int from = sweeps[i].crystal, to = sweeps[i - 1].crystal; SweepSummary& sweep : sweeps)
      sweep.crystal = sweep.crystal == from ? to : sweep.crystal;
  }
}

struct MeasuredSweep {
  Experiment experiment;
  std::optional<Crystal> second;
  Measurements measured;
  MaskTable mask;  ///< Of the first sweep alone, unless the integration is kept
  std::string mask_digest;
  Warnings warnings;
};

/// Improves its model, and calls `on_learnt` then.
MeasuredSweep measure_sweep(const Job& job, IndexedDataSet& found, std::size_t i, Profiles& profiles,
                            const JobOptions& options, const std::function<void()>& on_learnt) {
  const IndexedSweep& indexed = found.indexing.sweeps[i];
  Frames& frames = found.frames[i];
  ProfileModel& model = profiles.models[i];
  MeasuredSweep result{indexed.experiment};
  Experiment& experiment = result.experiment;
  std::vector<Crystal> others = indexed.other_lattices;
  if (!others.empty() && match_second_lattice(*experiment.crystal, others.front())) result.second = others.front();
  const double limit = integration_limit(experiment, options.reduction.d_min);
  Obstacles obstacles;
  job.clock.run("shadows", [&] {
    obstacles = find_obstacles(job, frames.sweep(), *found.survey(job, i, result.warnings), experiment);
  });
  if (!options.keep_integration) found.surveys[i].reset();
  job.clock.run("profile_model", [&] {
    model = learn_profiles(job, frames, found.searched[i].spots, indexed, obstacles, model, result.warnings);
  });
  if (!profiles.samples[i].empty()) experiment.crystal->mosaicity = effective_mosaicity(profiles.samples[i], model);
  on_learnt();
  ReflectionPlan plan = plan_reflections(experiment, others, model, limit, result.second.has_value());
  result.measured = measure(job, frames, std::move(plan), obstacles, limit, options.keep_integration);
  result.mask_digest = obstacles.mask.digest();
  const auto is_indexed = [](const IndexedSweep& sweep) { return sweep.experiment.crystal.has_value(); };
  if (options.keep_integration || &*std::ranges::find_if(found.indexing.sweeps, is_indexed) == &indexed)
    result.mask = obstacles.mask;
  add_each_once(result.warnings, obstacles.warnings);
  add_each_once(result.warnings, result.measured.warnings);
  return result;
}

/// Empty if the crystal was lost for a while between the wedges that were searched.
std::optional<IntegratedDataSet> integrate_all(const Job& job, IndexedDataSet& found, Profiles& profiles,
                                               const JobOptions& options, const std::function<void()>& on_learnt) {
  std::vector<std::string> spot_digests, geometry_digests, mask_digests;
  for (std::size_t i = 0; i < found.searched.size(); ++i) {
    const IndexedSweep& indexed = found.indexing.sweeps[i];
    spot_digests.push_back(content_digest(found.searched[i].spots));
    geometry_digests.push_back(geometry_digest(indexed.experiment));
    if (!indexed.experiment.crystal) continue;
    say_at(options.log_level, fmt::format("Indexed {} of {} spots to {:.2f} pixels, on the cell {:.2f}",
                                          indexed.indexed, found.searched[i].spots.size(), indexed.rmsd_px,
                                          fmt::join(indexed.experiment.crystal->cell().parameters(), " ")));
  }
  std::vector<std::optional<MeasuredSweep>> sweeps(found.searched.size());
  for_each_sweep(job, found.data_set.sweeps, "integration", [&](const Job& own, std::size_t i) {
    if (found.indexing.sweeps[i].experiment.crystal)
      sweeps[i] = measure_sweep(own, found, i, profiles, options, on_learnt);
  });

  IntegratedDataSet result{.data = {.cells = found.indexing.cells}, .report = {.warnings = found.warnings}};
  auto& [data, report, remains, plain, seconds] = result;
  remains.resize(sweeps.size());
  IntegrationCounts counts;
  std::int64_t with_overloads = 0;
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    if (!sweeps[i]) continue;
    const IndexedSweep& indexed = found.indexing.sweeps[i];
    const SweepSpots& searched = found.searched[i];
    auto [experiment, second, measured, mask, mask_digest, warnings] = std::move(*sweeps[i]);
    const bool was_searched = found.wedges[i].hold_all();
    data.spots_on_frames.push_back(was_searched ? spots_on_frames(searched)
                                                : strong_on_frames(measured.observations, experiment.scan.frame_count));
    if (!was_searched && has_dropout(data.spots_on_frames.back(), experiment.scan)) return std::nullopt;
    plain.insert(plain.end(), measured.plain.begin(), measured.plain.end());

    const auto number = static_cast<std::uint16_t>(data.sweeps.size());
    remains[i] = {mask, std::move(measured.lost)};
    if (number == 0) {
      data.observations = std::move(measured.observations);
    } else {
      for (const Observation& seen : measured.observations) data.observations.emplace_back(seen).sweep = number;
    }
    data.sweeps.push_back(experiment);
    data.cells[indexed.crystal].sweeps.push_back(number);
    mask_digests.push_back(mask_digest);
    counts += measured.counts;
    with_overloads += measured.with_overloads;
    SweepSummary& summary = report.sweeps.emplace_back(summarise(found.frames[i].sweep(), searched, indexed));
    summary.integration = measured.counts;
    summary.mosaicity = experiment.crystal->mosaicity;
    summary.crystal = indexed.crystal;
    summary.searched_frames = found.wedges[i].frames_held();
    if (!measured.of_second.empty()) {
      experiment.crystal = second;
      experiment.crystal->mosaicity = *summary.mosaicity;
      seconds.push_back({experiment,
                         std::move(measured.of_second),
                         data.spots_on_frames.back(),
                         {.name = summary.name + " (second lattice)",
                          .frames = summary.frames,
                          .integration = measured.counts_of_second,
                          .crystal = summary.crystal},
                         number});
    }
    add_each_once(report.warnings, warnings);
  }
  join_crystals_of_series(report.sweeps);
  data.cell = data.sweeps.front().crystal->cell();
  say_at(options.log_level, fmt::format("Integrated {} observations", data.observations.size()));

  report_losses(with_overloads, counts, report.warnings);
  add_digest(report, "spots", spot_digests);
  add_digest(report, "refinement", geometry_digests);
  add_digest(report, "shadows", mask_digests);

  return result;
}

Evidence with_all_frames(Evidence evidence, const IndexedDataSet& found, const IntegratedDataSet& integrated) {
  for (std::size_t i = 0, number = 0; i < found.searched.size(); ++i) {
    if (!found.indexing.sweeps[i].experiment.crystal) continue;
    if (number == 0 && evidence.frame)
      add_found_mask(*evidence.frame, integrated.remains[i].mask.values(), found.data_set.sweeps[i].mask);
    if (!found.wedges[i].hold_all())
      show_wedges(found.wedges[i], integrated.data.spots_on_frames[number], evidence.counts[number]);
    ++number;
  }
  return evidence;
}

std::optional<MeasuredDataSet> measure_data_set(const Job& job, const DataSet& data_set, const JobOptions& options,
                                                Extent extent) {
  IndexedDataSet found = index_data_set(job, data_set, options, extent);
  Profiles profiles;
  job.clock.run("profile_model", [&] { profiles = model_profiles(found.searched, found.indexing); });
  if (!options.overrides.polarisation) {
    std::vector<Experiment*> refined;
    for (IndexedSweep& sweep : found.indexing.sweeps) refined.push_back(&sweep.experiment);
    job.clock.run("shadows", [&] {
      const auto degree_of = [&](std::size_t i) {
        return measure_polarisation(found.survey(job, i, found.warnings)->background, *refined[i]);
      };
      add_each_once(found.warnings, check_polarisation(found.data_set.sweeps, degree_of, refined));
    });
  }
  // The host has cores to spare only while a GPU integrates.
  std::future<Evidence> picturing;
  std::once_flag once;
  const auto start_picture = [&] {
    std::call_once(once,
                   [&] { picturing = std::async(std::launch::async, [&] { return evidence_of(found, job.clock); }); });
  };
  std::optional<IntegratedDataSet> integrated = integrate_all(job, found, profiles, options, start_picture);
  start_picture();
  Evidence evidence = picturing.get();
  if (!integrated) return std::nullopt;
  RunReport& report = integrated->report;
  const auto finish_evidence = [&] {
    report.evidence = std::make_shared<Evidence>(with_all_frames(std::move(evidence), found, *integrated));
  };
  job.clock.run("report", [&] {
    parallel_invoke(
        {finish_evidence, [&] { add_digest(report, "integration", {content_digest(integrated->data.observations)}); }});
  });
  for (std::size_t i = 0; options.keep_integration && i < found.searched.size(); ++i)
    complete_search(job, options, i, found);
  found.frames.clear();
  found.surveys.clear();
  return MeasuredDataSet{std::move(found), std::move(profiles.models), std::move(*integrated)};
}

}  // namespace

MeasuredDataSet measure_sweeps(const Job& job, const DataSet& data_set, const JobOptions& options) {
  if (auto measured = measure_data_set(job, data_set, options, Extent::wedges)) return std::move(*measured);
  say_at(options.log_level,
         "Some frames between the wedges lack their reflections, so all frames are searched for spots");
  return measure_data_set(job, data_set, options, Extent::all_frames).value();
}

}  // namespace friedel
