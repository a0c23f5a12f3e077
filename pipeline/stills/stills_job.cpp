#include "pipeline/stills/stills_job.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/log.h"
#include "pipeline/stills/stills_run.h"
#include "writer/reflections/crystfel_stream.h"

namespace friedel {
namespace {

bool is_still(const Sweep& sweep) {
  const Scan& scan = sweep.experiment.scan;
  return scan.step <= 0.001 || (scan.step < 0.005 && scan.step * scan.frame_count < 1);
}

void collect_stills(const DataSet& data_set, const StillsJobOptions& options, const Resources& resources,
                    StageClock& clock, StillsJobResult& result) {
  Ranks alone;
  StillsRun run(data_set, options, resources, options.ranks != nullptr ? *options.ranks : alone, clock);
  result.report.device = run.device();
  StillCollector collector(data_set, options.scratch_folder, result);
  run.run(&collector);
  if (result.data.shots.empty()) run.refuse(result.report.stills->hits);
  collector.finish(clock);
}

}  // namespace

bool holds_stills(const DataSet& data_set) {
  const auto still = std::ranges::find_if(data_set.sweeps, is_still);
  const auto sweep = std::ranges::find_if_not(data_set.sweeps, is_still);
  if (still == data_set.sweeps.end() || sweep == data_set.sweeps.end()) return still != data_set.sweeps.end();
  throw UsageError(
      fmt::format("{} holds stills, and {} a rotation sweep. Process the two kinds apart, or set "
                  "--rotation-step if a header is wrong.",
                  still->name, sweep->name));
}

StillsJobResult process_stills(const DataSet& data_set, const StillsJobOptions& options, const Resources& resources,
                               StageClock& clock) {
  StillsJobResult result{.report = {.warnings = data_set.warnings}};
  collect_stills(data_set, options, resources, clock, result);
  resources.take_all_cores();
  StillsSummary& summary = *result.report.stills;
  log::info(fmt::format("Indexed {} of {} hits, and integrated {} partials of {} crystals", summary.indexed,
                        summary.hits, result.data.partials.size(), summary.crystals));
  const ReductionOptions& reduction = options.common.reduction;
  const Backend backend =
      reduction.models.empty() ? Backend::cpu() : resources.backend("validation", result.report.warnings);
  result.reduced = reduce_stills(result.data, reduction, clock, {}, backend);
  summary.merged = std::ranges::count(result.reduced.shots, true, &ShotResult::merged);
  summary.indexing_choices = result.reduced.indexing_choices;
  return result;
}

void help_with_stills(const DataSet& data_set, const StillsJobOptions& options, const Resources& resources) {
  StageClock clock;
  StillsRun(data_set, options, resources, *options.ranks, clock).run(nullptr);
}

void write_stream(const DataSet& data_set, const StillsJobResult& result, const TextSink& sink) {
  const auto name_of = [&](int sweep, int frame) -> CrystfelImage {
    const Sweep& series = data_set.sweeps[sweep];
    const bool one_file =
        series.name.ends_with(".h5") || series.name.ends_with(".hdf5") || series.name.ends_with(".nxs");
    if (one_file) return {series.name, series.experiment.scan.first_frame_number - 1 + frame};
    return {series.frames->path(frame), std::nullopt};
  };
  crystfel_stream(result.data, result.reduced, name_of, sink);
}

}  // namespace friedel
