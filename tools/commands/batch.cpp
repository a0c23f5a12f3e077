#include "tools/batch/batch.h"

#include <fmt/format.h>

#include <memory>

#include "common/version.h"
#include "tools/arguments/arguments.h"
#include "tools/arguments/resource_options.h"
#include "tools/batch/record.h"
#include "tools/batch/worker.h"
#include "tools/batch/worker_process.h"
#include "tools/launcher.h"

namespace friedel {
namespace {

/// Any option that is not known to be harmless counts, and so do the files that options name.
std::string settings_of(const Command& command) {
  std::string text = version();
  for (const auto& [name, values] : command.given()) {
    if (is_resource_option(name) || name == "FOLDER" || name == "--output" || name == "--time-limit") continue;
    for (const std::string& value : values) text += fmt::format("\n{} {} {}", name, value, batch::stamp_of(value));
  }
  return text;
}

int run_batch(const Command& command, batch::Options& options) {
  options.settings = settings_of(command);
  if (batch::is_worker_process()) return batch::work_on_tasks(options);
  return run_on_ranks(command, options.process.resources,
                      [&](Ranks& ranks) { return batch::run_batch(options, ranks); });
}

std::function<int()> define_batch(Command& command) {
  const auto options = std::make_shared<batch::Options>();
  add_process_options(command, options->process);
  command.withdraw("INPUT");
  command.withdraw("--output");
  command.inputs("FOLDER", options->process.inputs, "Searched for master files and series of images, to any depth");
  command.option("-o,--output", "FOLDER", "Gets the results and the table; ./friedel-batch by default",
                 options->output);
  command.flag("--by-folder", options->by_folder, "Process the series of each folder together, and not one by one");
  command.option("--time-limit", "SECONDS", "Give up a data set that takes longer",
                 [options](const std::string& text) { options->time_limit = parse_positive(text); });
  return [command, options] { return run_batch(command, *options); };
}

const CommandRegistration batch_registration(15, "batch",
                                             "Process every data set below some folders, and make one table",
                                             define_batch, Launch::as_any_ranks);

}  // namespace
}  // namespace friedel
