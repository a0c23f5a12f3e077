#include <fmt/format.h>

#include <filesystem>
#include <memory>

#include "common/log.h"
#include "pipeline/stills_job.h"
#include "tools/input_options.h"
#include "tools/progress_display.h"
#include "tools/reduction_options.h"
#include "tools/resource_options.h"

namespace friedel {
namespace {

struct Arguments {
  std::vector<std::string> inputs;
  HeaderOverrides overrides;
  ReductionArguments reduction;
  ResourceOptions resources;
};

int run(Arguments& arguments) {
  const Resources resources(arguments.resources);
  StageClock clock;
  DataSet data_set;
  clock.run("headers", [&] { data_set = open_data_set(arguments.inputs, arguments.overrides); });
  const bool stills = holds_stills(data_set);
  const OutputOptions& output = arguments.reduction.output;
  check_output_kinds(output, stills);
  prepare_reduction(arguments.reduction, arguments.inputs);
  for (const Sweep& sweep : data_set.sweeps) {
    const Experiment& experiment = sweep.experiment;
    log::info(fmt::format("{}: {} frames of {:g}°, {} x {} pixels", sweep.name, experiment.scan.frame_count,
                          experiment.scan.step, experiment.detector.width, experiment.detector.height));
  }
  // They may explain a failure, after which there is no summary.
  for (const Warning& warning : data_set.warnings) log::warning(warning.message);
  const SweepJobOptions options{arguments.overrides, arguments.reduction.reduction, make_progress_display()};
  const auto finish = [&](const Reduction& reduction, const RunReport& report, const TextSource& stream) {
    fmt::print("{}", format_results(reduction, report, write_results(output, reduction, report, clock, stream)));
    return 0;
  };
  if (stills) {
    const std::string folder = std::filesystem::absolute(output.prefix).parent_path();
    const StillsJobResult result = process_stills(data_set, {options, folder}, resources, clock);
    return finish(result.reduced.reduction, result.report,
                  [&](const TextSink& sink) { write_stream(data_set, result, sink); });
  }
  const SweepJobResult result = process_sweeps(data_set, options, resources, clock);
  return finish(result.reduction, result.report, {});
}

std::function<int()> define(Command& command) {
  const auto arguments = std::make_shared<Arguments>();
  add_input_options(command, arguments->inputs, arguments->overrides);
  add_reduction_options(command, arguments->reduction);
  add_resource_options(command, arguments->resources);
  return [arguments] { return run(*arguments); };
}

const CommandRegistration registration(10, "process", "Turn images into merged intensities", define);

}  // namespace
}  // namespace friedel
