#include <fmt/format.h>

#include <memory>

#include "pipeline/process_job.h"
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
  prepare_reduction(arguments.reduction, arguments.inputs);
  const ProcessResult result = process_data_set(
      data_set,
      {{arguments.overrides, arguments.reduction.reduction, make_progress_display()}, arguments.reduction.output},
      resources, clock);
  fmt::print("{}", format_results(result.reduction, result.report, result.written));
  return 0;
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
