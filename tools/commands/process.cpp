#include <fmt/format.h>

#include <memory>

#include "tools/process_options.h"
#include "tools/progress_display.h"

namespace friedel {
namespace {

int run(ProcessArguments& arguments) {
  const ProcessResult result = run_process(arguments, make_progress_display());
  fmt::print("{}", format_results(result.reduction, result.report, result.written));
  return 0;
}

std::function<int()> define(Command& command) {
  const auto arguments = std::make_shared<ProcessArguments>();
  add_process_options(command, *arguments);
  return [arguments] { return run(*arguments); };
}

const CommandRegistration registration(10, "process", "Turn images into merged intensities", define);

}  // namespace
}  // namespace friedel
