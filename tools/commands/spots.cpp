#include <fmt/format.h>

#include <memory>

#include "common/log.h"
#include "pipeline/spots_job.h"
#include "reader/io/text.h"
#include "tools/arguments.h"
#include "tools/input_options.h"
#include "tools/progress_display.h"
#include "tools/resource_options.h"

namespace friedel {
namespace {

constexpr const char* usual_prefix = "friedel-spots";

struct Arguments {
  ImageInput input;
  std::optional<ScanGrid> grid;
  bool snake = false;
  std::string prefix = usual_prefix;
  ResourceOptions resources;
};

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

int run(Arguments& arguments) {
  std::vector<std::string> endings{".csv", ".json"};
  if (arguments.grid) {
    arguments.grid->snake = arguments.snake;
    endings.emplace_back(".svg");
  } else if (arguments.snake) {
    throw UsageError("--snake needs --grid");
  }
  const Resources resources(arguments.resources);
  StageClock clock;
  ImageGroups images;
  clock.run("headers", [&] { images = open_images(arguments.input, true); });
  const std::string prefix = checked_prefix(arguments.prefix, usual_prefix, endings, images.paths);
  for (const Warning& warning : images.warnings) log::warning(warning.message);
  ImageJob job{resources, make_progress_display(), clock, images.warnings};
  const SpotsResult result = count_spots(job, images, arguments.grid);
  for (const Warning& warning : std::span(job.warnings).subspan(images.warnings.size())) log::warning(warning.message);
  write_spots_files(job, result, prefix);
  fmt::print("{0}Wrote {1}.csv, {1}.json{2}\n", spots_text(result), prefix, result.grid ? ", " + prefix + ".svg" : "");
  return 0;
}

std::function<int()> define(Command& command) {
  const auto arguments = std::make_shared<Arguments>();
  add_input_options(command, arguments->input.inputs, arguments->input.overrides);
  command.option("--poni", "FILE", "pyFAI's calibration, in place of the header's geometry",
                 arguments->input.poni_file);
  command.option("-o,--output", "PREFIX", "Where results go: PREFIX.csv, .json and .svg; ./friedel-spots by default",
                 arguments->prefix);
  command.option("--grid", "COLUMNSxROWS", "The images are a grid scan, row after row: draw its map",
                 [&grid = arguments->grid](const std::string& text) { grid = parse_grid(text); });
  command.flag("--snake", arguments->snake, "Every second row runs backwards; a raster is the default");
  add_resource_options(command, arguments->resources);
  return [arguments] { return run(*arguments); };
}

const CommandRegistration registration(30, "spots", "Count each image's spots, and map a grid scan", define);

}  // namespace
}  // namespace friedel
