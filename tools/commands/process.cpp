#include <fmt/format.h>

#include <memory>

#include "pipeline/process_on_ranks.h"
#include "tools/arguments/process_options.h"
#include "tools/launcher.h"
#include "tools/progress_display.h"

namespace friedel {
namespace {

int run_process(ProcessArguments& arguments, Ranks& ranks) {
  const Resources resources(arguments.resources);
  StageClock clock;
  PreparedRun prepared = prepare_process(arguments, make_progress_display(), clock);
  prepared.options.ends_program = true;
  if (const auto result = process_on_ranks(prepared.data_set, prepared.options, resources, ranks, clock))
    fmt::print("{}", format_results(result->reduction, result->report, result->written));
  return 0;
}

std::function<int()> define_process(Command& command) {
  const auto arguments = std::make_shared<ProcessArguments>();
  add_process_options(command, *arguments);
  return [command, arguments] {
    prefer_quick_start();
    return run_on_ranks(command, arguments->resources, [&](Ranks& ranks) { return run_process(*arguments, ranks); });
  };
}

const CommandRegistration process_registration(10, "process", "Turn images into merged intensities", define_process,
                                               Launch::as_any_ranks);

}  // namespace
}  // namespace friedel
