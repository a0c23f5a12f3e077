#pragma once

#include <string>
#include <vector>

#include "tools/arguments/command_table.h"

namespace friedel {

/// The script with which bash, zsh or fish completes these commands. Throws UsageError for another shell.
std::string completion_script(const std::string& shell, const std::vector<CommandSummary>& commands);

}  // namespace friedel
