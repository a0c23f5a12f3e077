#include "tools/arguments/grid_options.h"

#include <fmt/format.h>

#include "common/errors.h"
#include "reader/io/text.h"
#include "tools/arguments/arguments.h"

namespace friedel {
namespace {

ScanGrid parse_grid(const std::string& given) {
  const auto sides = text::split(given, "xX×");
  if (sides.size() != 2) throw UsageError(fmt::format("'{}' is not columns and rows, such as 30x20", given));
  const ScanGrid grid{parse_integer(std::string(sides[0]), 1, ScanGrid::most_cells),
                      parse_integer(std::string(sides[1]), 1, ScanGrid::most_cells)};
  if (grid.columns > ScanGrid::most_cells / grid.rows) {
    throw UsageError(fmt::format("'{}' has more than the limit of {} cells", given, ScanGrid::most_cells));
  }
  return grid;
}

}  // namespace

void add_grid_options(Command& command, std::optional<ScanGrid>& grid, bool& snake) {
  command.option("--grid", "COLUMNSxROWS", "The images are a grid scan, row after row: draw its map",
                 [&grid](const std::string& text) { grid = parse_grid(text); });
  command.flag("--snake", snake, "Every second row runs backwards; a raster is the default");
}

std::optional<ScanGrid> chosen_grid(std::optional<ScanGrid> grid, bool snake) {
  if (snake && !grid) throw UsageError("--snake needs --grid");
  if (grid) grid->snake = snake;
  return grid;
}

}  // namespace friedel
