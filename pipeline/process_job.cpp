#include "pipeline/process_job.h"

#include <fmt/format.h>

#include <filesystem>
#include <future>

#include "common/log.h"
#include "common/scratch_space.h"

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

/// A folder or an XDS.INP can lead to an HDF5 file that has the name of PREFIX.h5.
void protect_images(const DataSet& data_set, const OutputOptions& output) {
  std::vector<std::string> files;
  for (const Sweep& sweep : data_set.sweeps) {
    files.push_back(sweep.name);
    for (int frame = 0; frame < sweep.experiment.scan.frame_count; ++frame) {
      if (std::string file = sweep.frames->path(frame); file != files.back()) files.push_back(std::move(file));
    }
  }
  check_outputs(output, files);
}

}  // namespace

/// An option ranks above an XDS.INP, and so does a reference.
ReductionOptions with_stated_settings(ReductionOptions options, const StatedSettings& stated) {
  if (!options.reference) {
    if (!options.space_group) options.space_group = stated.space_group;
    if (!options.cell) options.cell = stated.cell;
  }
  if (!options.d_min && stated.d_min < options.d_max.value_or(math::infinity)) options.d_min = stated.d_min;
  if (!options.d_max && stated.d_max > options.d_min) options.d_max = stated.d_max;
  return options;
}

ProcessResult process_data_set(const DataSet& data_set, const ProcessOptions& options, const Resources& resources,
                               StageClock& clock) {
  const bool stills = holds_stills(data_set);
  check_output_kinds(options.output, stills);
  if (options.output.h5) protect_images(data_set, options.output);
  if (!stills) check_integrated_output(options.output);
  announce(data_set);
  const std::string folder = std::filesystem::absolute(options.output.prefix).parent_path();
  const ScratchSpace scratch(folder, resources.reflection_budget());
  JobOptions job = options.job;

  job.reduction = with_stated_settings(std::move(job.reduction), data_set.stated);
  job.keep_integration |= options.output.dials;
  const auto finish = [&](StillsJobResult& result, const TextSource& stream) {
    const auto releasing = std::async(options.ends_program ? std::launch::async : std::launch::deferred,
                                      &Resources::release_idle_memory, &resources);
    WrittenResults written =
        write_results(options.output, result.reduction, result.report, clock, stream, facts_of(data_set));
    result.report.rows.reset();
    if (!job.keep_integration) result = {{std::move(result.reduction), std::move(result.report)}};
    return ProcessResult{std::move(result), std::move(written)};
  };
  try {
    if (stills) {
      StillsJobResult result =
          process_stills(data_set, {.common = job, .scratch_folder = folder, .ranks = options.ranks}, resources, clock);
      return finish(result, [&](const TextSink& sink) { write_stream(data_set, result, sink); });
    }
    StillsJobResult result{process_sweeps(data_set, job, resources, clock)};
    return finish(result, {});
  } catch (const UnfinishedJob& error) {
    write_failure(options.output, error, *error.report.evidence, error.report.warnings, clock);
  }
}

}  // namespace friedel
