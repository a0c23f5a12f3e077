#include <fmt/format.h>

#include <memory>

#include "tools/arguments.h"
#include "tools/command.h"
#include "tools/progress_display.h"
#include "tools/regression/benchmark.h"
#include "tools/resource_options.h"
#include "tools/simulator/simulate.h"

namespace friedel {
namespace {

struct Arguments {
  BenchOptions options;
  ResourceOptions resources;
  std::optional<int> frames;
  bool timeline = false;
};

int run(Arguments arguments) {
  BenchOptions& options = arguments.options;
  options.sweep.frames = arguments.frames.value_or(options.sweep.frames);
  options.process_options = resource_arguments(arguments.resources);
  if (arguments.timeline) options.process_options.emplace_back("--verbose");
  options.progress = make_progress_display();
  const BenchResult result = run_benchmark(options);
  fmt::print("{}", result.text);
  return result.status;
}

std::function<int()> define(Command& command) {
  const auto arguments = std::make_shared<Arguments>();
  BenchOptions& options = arguments->options;
  command.option("-o,--output", "FOLDER", "Keeps the sweep (13 GB) for later runs; ./friedel-bench by default",
                 options.folder);
  command.option("--frames", "N", "Frames of 0.1° (default: 3600)",
                 [arguments](const std::string& text) { arguments->frames = parse_integer(text, 1, 99999); });
  command.option("--runs", "N", "Runs to take the median of (default: 5)",
                 [&options](const std::string& text) { options.runs = parse_integer(text, 1, 1000); });
  command.option("--case", "FILE", "Another sweep to time, as for `friedel simulate`",
                 [&options](const std::string& path) { options.sweep = simulator::read_case_file(path); });
  command.flag("--timeline", arguments->timeline, "Put the last run's timeline in FOLDER/result.log");
  add_resource_options(command, arguments->resources);
  return [arguments] { return run(*arguments); };
}

const CommandRegistration registration(90, "bench", "Time the whole process on a simulated EIGER2 16M data set",
                                       define);

}  // namespace
}  // namespace friedel
