#include "tools/command.h"

#include <CLI/CLI.hpp>
#include <map>

#include "common/errors.h"
#include "common/log.h"
#include "common/version.h"

namespace friedel {
namespace {

struct Registered {
  const char* name;
  const char* summary;
  CommandDefinition define;
};

std::multimap<int, Registered>& registry() {
  static std::multimap<int, Registered> commands;
  return commands;
}

}  // namespace

void Command::inputs(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_.add_option(name, values, help)->required()->type_name("");
}

void Command::input(const std::string& name, std::string& value, const std::string& help) {
  app_.add_option(name, value, help)->required(value.empty())->type_name("");
}

void Command::flag(const std::string& names, bool& value, const std::string& help) {
  app_.add_flag(names, value, help);
}

void Command::option(const std::string& names, const std::string& placeholder, const std::string& help,
                     const std::function<void(const std::string&)>& handler) {
  const auto named_handler = [names, handler](const std::string& text) {
    try {
      handler(text);
    } catch (const UsageError& error) {
      throw UsageError(names.substr(0, names.find(',')) + ": " + error.what());
    }
  };
  app_.add_option_function<std::string>(names, named_handler, help)->type_name(placeholder)->take_last();
}

void Command::option(const std::string& names, const std::string& placeholder, const std::string& help,
                     std::string& value) {
  option(names, placeholder, help, [&value](const std::string& text) { value = text; });
}

void Command::repeated_option(const std::string& names, const std::string& placeholder, const std::string& help,
                              std::vector<std::string>& values) {
  app_.add_option(names, values, help)->type_name(placeholder)->allow_extra_args(false);
}

CommandRegistration::CommandRegistration(int position, const char* name, const char* summary,
                                         CommandDefinition define) {
  registry().emplace(position, Registered{name, summary, define});
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Friedel turns X-ray diffraction images into merged intensities.", "friedel");
  app.set_version_flag("--version", std::string("friedel ") + version());
  app.require_subcommand(1);
  bool verbose = false, quiet = false;
  std::vector<std::pair<CLI::App*, std::function<int()>>> runners;
  for (const auto& [position, registered] : registry()) {
    CLI::App* subcommand = app.add_subcommand(registered.name, registered.summary);
    Command command(*subcommand);
    runners.emplace_back(subcommand, registered.define(command));
    command.flag("-v,--verbose", verbose, "Log a timeline of the stages too");
    command.flag("-q,--quiet", quiet, "Log only warnings and errors");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  log::set_level(verbose ? log::Level::debug : quiet ? log::Level::warning : log::Level::info);
  for (const auto& [subcommand, run] : runners) {
    if (subcommand->parsed()) return run();
  }
  return 2;
}

}  // namespace friedel
