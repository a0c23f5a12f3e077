#pragma once

#include <string>
#include <vector>

#include "reader/data_set.h"
#include "tools/arguments/command.h"

namespace friedel {

/// INPUT..., and the options that select frames or overrule the headers: the same for each command that reads images.
void add_input_options(Command& command, std::vector<std::string>& inputs, HeaderOverrides& overrides);

}  // namespace friedel
