#include "tools/simulator/simulate.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "tools/arguments/command.h"
#include "tools/progress_display.h"

namespace friedel {
namespace {

constexpr const char* no_case_file = "default";

struct SimulateCommand {
  std::string case_file = no_case_file;
  std::string folder = "friedel-simulation";
  std::vector<std::pair<std::string, std::string>> values;
};

int run_simulate(const SimulateCommand& arguments) {
  simulator::Case settings;
  if (arguments.case_file != no_case_file) settings = simulator::read_case_file(arguments.case_file);
  for (const auto& [key, text] : arguments.values) simulator::set_case_value(settings, key, text);
  const simulator::Simulation simulation = simulator::simulate(settings, arguments.folder, make_progress_display());
  const Detector& detector = simulation.experiment.detector;
  fmt::print("{} frames of {} x {} pixels, {:.1f} MB, are in {}\n", settings.frames, detector.width, detector.height,
             static_cast<double>(simulation.stored_bytes) / 1e6, simulation.images);
  return 0;
}

std::function<int()> define_simulate(Command& command) {
  const auto arguments = std::make_shared<SimulateCommand>();
  command.input("CASE", arguments->case_file, "A JSON file with any of the keys below; options override it");
  command.option("-o,--output", "FOLDER",
                 "Gets images/, truth.mtz and simulation.json; ./friedel-simulation by default", arguments->folder);
  for (const simulator::CaseKey& key : simulator::case_keys()) {
    std::string flag = "--" + key.name;
    std::ranges::replace(flag, '_', '-');
    command.option(flag, "VALUE", key.help,
                   [arguments, key](const std::string& text) { arguments->values.emplace_back(key.name, text); });
  }
  return [arguments] { return run_simulate(*arguments); };
}

const CommandRegistration simulate_registration(70, "simulate",
                                                "Write a sweep, or stills, whose true intensities are known",
                                                define_simulate);

}  // namespace
}  // namespace friedel
