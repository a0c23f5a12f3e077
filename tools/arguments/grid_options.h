#pragma once

#include <optional>

#include "tools/arguments/command.h"
#include "writer/image_results.h"

namespace friedel {

/// --grid and --snake.
void add_grid_options(Command& command, std::optional<ScanGrid>& grid, bool& snake);

/// Both together. Throws UsageError.
std::optional<ScanGrid> chosen_grid(std::optional<ScanGrid> grid, bool snake);

}  // namespace friedel
