#include "pipeline/strategy_job.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/command_line.h"
#include "pipeline/failed_run.h"
#include "pipeline/output_prefix.h"
#include "pipeline/stills/stills_job.h"
#include "pipeline/sweep/sweep_measurement.h"
#include "report/report.h"
#include "report/strategy_report.h"
#include "writer/staged_files.h"

namespace friedel {
namespace {

/// A plan is for one orientation, so only the crystal that most sweeps show counts. Returns their numbers as indexed.
std::vector<std::size_t> sweeps_of_main_crystal(const IndexingResult& indexing, IntegratedDataSet& integrated) {
  UnmergedData& data = integrated.data;
  const auto main =
      std::ranges::max_element(data.cells, {}, [](const CellMeasurement& cell) { return cell.sweeps.size(); });
  std::erase_if(data.observations,
                [&](const Observation& seen) { return std::ranges::count(main->sweeps, seen.sweep) == 0; });
  data.cell = Cell::from_reciprocal_basis(main->basis);
  std::vector<std::size_t> own;
  for (std::size_t i = 0; i < indexing.sweeps.size(); ++i) {
    if (!indexing.sweeps[i].experiment.crystal) continue;
    if (indexing.sweeps[i].crystal == main - data.cells.begin()) {
      own.push_back(i);
    } else {
      integrated.report.warnings.push_back(
          {Finding::sweep_not_indexed,
           fmt::format(
               "sweep {} shows another orientation, so it is left out. If the crystal has moved, screen it again",
               i + 1)});
    }
  }
  return own;
}

strategy::Strategy plan_for_measured(MeasuredDataSet& measured, const StrategyOptions& options,
                                     const ReductionOptions& asked) {
  constexpr int frames_for_rocking = 5;  // With fewer, no spot is seen to rise and fall
  auto& [found, models, integrated] = measured;
  const std::vector<std::size_t> own = sweeps_of_main_crystal(found.indexing, integrated);
  std::vector<strategy::IndexedSpots> spots;
  Crystal mean;
  for (const std::size_t i : own) {
    const IndexedSweep& sweep = found.indexing.sweeps[i];
    spots.push_back({&sweep.experiment, found.searched[i].spots, sweep.indices});
    mean.basis = mean.basis + (1 / static_cast<double>(own.size())) * sweep.experiment.crystal.value().basis;
  }
  Experiment experiment = found.indexing.sweeps[own[0]].experiment;
  mean.mosaicity = experiment.scan.frame_count >= frames_for_rocking ? experiment.crystal.value().mosaicity
                                                                     : strategy::mosaicity_of(spots);
  experiment.crystal = mean;
  return strategy::plan_sweeps({experiment, models[own[0]], integrated.remains[own[0]].mask.values(),
                                strategy::plausible_groups(integrated.data, symmetry_options(asked)),
                                strategy::resolution_of(integrated.data, spots)},
                               {asked.d_min, asked.d_max, options.closest});
}

}  // namespace

StrategyResult plan_data_set(const DataSet& data_set, const StrategyOptions& options, const Resources& resources,
                             StageClock& clock) {
  if (holds_stills(data_set)) {
    throw FileError(data_set.sweeps[0].name,
                    "the headers give no rotation, and a plan needs to know the axis and the angles. "
                    "Screen with an oscillation, or give --rotation-step.");
  }
  const std::string prefix = full_prefix(options.prefix, usual_strategy_prefix);
  StrategyResult result{.paths = with_endings(prefix, {".json", ".html"})};
  prepare_outputs(result.paths, {});
  const ReductionOptions asked = with_stated_settings(options.job.reduction, data_set.stated);
  JobOptions job = options.job;
  job.reduction = asked;
  job.reduction.d_min.reset();
  job.keep_integration = true;

  MeasuredDataSet measured;
  try {
    measured = measure_sweeps({resources, job.progress, clock}, data_set, job);
  } catch (const UnfinishedJob& error) {
    report_failure(error, prefix, result.paths, *error.report.evidence, error.report.warnings, clock, options.labels);
  }
  clock.run("strategy", [&] { result.strategy = plan_for_measured(measured, options, asked); });
  RunReport& report = result.report = std::move(measured.integrated.report);
  // Those of the images themselves say nothing of a sweep with another step.
  std::erase_if(report.warnings, [](const Warning& warning) { return warning.code == Finding::overlaps; });
  for (const Warnings& more : {result.strategy.warnings, warn_of_earlier_results(prefix, result.paths)})
    add_each_once(report.warnings, more);
  report.device = resources.backend("strategy", report.warnings).name();
  report.labels = options.labels;

  ReportSource page{.kind = "strategy", .prefix = prefix, .command = command_line()};
  clock.run("report", [&] { page.figures_json = strategy_figures(result.strategy, *report.evidence); });
  page.result_json = strategy_json(result.strategy, report, clock.timings());
  StagedFiles files;
  files.add(result.paths[0], {.head = page.result_json});
  files.add(result.paths[1], {.head = report_html(page)});
  files.publish();
  forget_failure(prefix);
  return result;
}

}  // namespace friedel
