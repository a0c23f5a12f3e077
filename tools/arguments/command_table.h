#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tools/arguments/command.h"

/// The commands and their options, for uses other than a command line. command.cpp implements this.
namespace friedel {

struct OptionSummary {
  std::vector<std::string> names;  ///< With their dashes
  std::string placeholder;         ///< Empty for a flag
  std::string help;
};

struct CommandSummary {
  std::string name, summary;
  std::vector<OptionSummary> options;
};

/// In the order of --help.
std::vector<CommandSummary> describe_commands();

/// Long names without their leading dashes, and values as on a command line. A flag's value is "true" or "false".
using NamedOptions = std::vector<std::pair<std::string, std::string>>;

/// Runs the handlers that `declare` adds. Positional arguments are left to the caller. Throws UsageError.
void apply_options(const NamedOptions& options, const std::function<void(Command&)>& declare);

}  // namespace friedel
