#include "pipeline/process_job.h"

#include <fmt/format.h>

#include <filesystem>

#include "common/log.h"
#include "pipeline/evidence_collector.h"
#include "pipeline/stills_job.h"

namespace friedel {
namespace {

void announce(const DataSet& data_set) {
  for (const Sweep& sweep : data_set.sweeps) {
    const Experiment& experiment = sweep.experiment;
    log::info(fmt::format("{}: {} frames of {:g}°, {} x {} pixels", sweep.name, experiment.scan.frame_count,
                          experiment.scan.step, experiment.detector.width, experiment.detector.height));
  }
  // They may explain a failure, after which there is no summary.
  for (const Warning& warning : data_set.warnings) log::warning(warning.message);
}

}  // namespace

ProcessResult process_data_set(const DataSet& data_set, const ProcessOptions& options, const Resources& resources,
                               StageClock& clock) {
  const bool stills = holds_stills(data_set);
  check_output_kinds(options.output, stills);
  announce(data_set);
  SweepJobOptions job = options.job;
  EvidenceCollector evidence(data_set, clock);
  job.evidence = &evidence;
  const auto finish = [&](Reduction& reduction, RunReport& report, const TextSource& stream) {
    report.evidence = std::make_shared<Evidence>(evidence.finish());
    WrittenResults written = write_results(options.output, reduction, report, clock, stream);
    return ProcessResult{std::move(reduction), std::move(report), std::move(written)};
  };
  try {
    if (stills) {
      const std::string folder = std::filesystem::absolute(options.output.prefix).parent_path();
      StillsJobResult result = process_stills(data_set, {job, folder}, resources, clock);
      evidence.add_crystals(result.data, result.reduced);
      return finish(result.reduced.reduction, result.report,
                    [&](const TextSink& sink) { write_stream(data_set, result, sink); });
    }
    SweepJobResult result = process_sweeps(data_set, job, resources, clock);
    return finish(result.reduction, result.report, {});
  } catch (const NoResultError& error) {
    write_failure(options.output, error, evidence.finish(), evidence.warnings(), clock);
  }
}

}  // namespace friedel
