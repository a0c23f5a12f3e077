#include <fmt/format.h>

#include <memory>

#include "common/log.h"
#include "pipeline/azint_job.h"
#include "reader/io/text.h"
#include "tools/arguments.h"
#include "tools/input_options.h"
#include "tools/progress_display.h"
#include "tools/resource_options.h"

namespace friedel {
namespace {

constexpr const char* usual_prefix = "friedel-azint";

struct Arguments {
  ImageInput input;
  AzintOptions options;
  std::optional<int> bins;
  bool no_solid_angle = false;
  std::string prefix = usual_prefix;
  ResourceOptions resources;
};

Interval parse_interval(const std::string& text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) throw UsageError(fmt::format("'{}' is not a range such as 2:30", text));
  const Interval range{parse_numbers(text.substr(0, colon), 1)[0], parse_numbers(text.substr(colon + 1), 1)[0]};
  if (!(range.width() > 0)) throw UsageError(fmt::format("'{}' does not rise. Give the smaller number first", text));
  return range;
}

Interval parse_radii(const std::string& text) {
  const Interval range = parse_interval(text);
  if (range.low < 0 || range.high < 1e-6 || range.high > 1e6) {
    throw UsageError(fmt::format("'{}' is not a range from 0 up, that ends between 0.000001 and 1000000", text));
  }
  return range;
}

Interval parse_azimuths(const std::string& text) {
  const Interval range = parse_interval(text);
  if (range.width() > 360 || range.width() < 1e-3 || std::fabs(range.low) > 360) {
    throw UsageError(fmt::format("'{}' is not 0.001 to 360 degrees wide, with a start from -360 to 360", text));
  }
  return range;
}

double parse_polarisation(const std::string& text) {
  const double factor = parse_numbers(text, 1)[0];
  if (std::fabs(factor) > 1) throw UsageError(fmt::format("'{}' is not from -1 (vertical) to 1 (horizontal)", text));
  return factor;
}

Splitting parse_splitting(const std::string& text) {
  const std::string name = text::lower(text);
  if (name == "none" || name == "no") return Splitting::none;
  if (name != "bbox" && name != "full") throw UsageError(fmt::format("'{}' is not none, bbox or full", text));
  return name == "bbox" ? Splitting::box : Splitting::full;
}

BinErrors parse_error_model(const std::string& text) {
  const std::string name = text::lower(text);
  if (name != "poisson" && name != "azimuthal") throw UsageError(fmt::format("'{}' is not poisson or azimuthal", text));
  return name == "poisson" ? BinErrors::poisson : BinErrors::azimuthal;
}

int run(Arguments& arguments) {
  AzintOptions& options = arguments.options;
  BinLayout& layout = options.layout;
  layout.rings = arguments.bins.value_or(std::clamp(BinLayout::most_bins / layout.sectors, 1, layout.rings));
  layout.check_size();
  options.solid_angle = !arguments.no_solid_angle;

  const Resources resources(arguments.resources);
  StageClock clock;
  ImageGroups images;
  const bool needs_wavelength = options.parallax || layout.unit.quantity != RadialUnit::Quantity::two_theta;
  clock.run("headers",
            [&] { images = open_images(arguments.input, needs_wavelength, {options.flat_file, options.dark_file}); });
  const std::string prefix = checked_prefix(arguments.prefix, usual_prefix, {".xye", ".h5", ".json"}, images.paths);
  for (const Warning& warning : images.warnings) log::warning(warning.message);
  ImageJob job{resources, make_progress_display(), clock, images.warnings};
  const AzintResult result = integrate_azimuthally(job, images, options);
  for (const Warning& warning : std::span(job.warnings).subspan(images.warnings.size())) log::warning(warning.message);
  write_azint_files(job, result, prefix);
  fmt::print("{} image{} in {} bins from {:g} to {:g} ({}){}\n", result.summed_images,
             result.summed_images == 1 ? "" : "s", layout.rings, result.layout.range.low, result.layout.range.high,
             layout.unit.name, layout.sectors > 1 ? fmt::format(", in each of {} sectors", layout.sectors) : "");
  fmt::print("Wrote {0}.xye, {0}.h5, {0}.json\n", prefix);
  return 0;
}

void add_bin_options(Command& command, Arguments& arguments) {
  using Text = const std::string&;
  constexpr int any_count = 1'000'000'000;  // BinLayout has the limit, and explains it
  BinLayout& layout = arguments.options.layout;
  command.option("--unit", "NAME", "2th_deg (the default), 2th_rad, q_nm^-1, q_A^-1, d_nm or d_A",
                 [&](Text text) { layout.unit = radial_unit(text); });
  command.option("--bins", "N", "Along the radius; 1000 by default",
                 [&](Text text) { arguments.bins = parse_integer(text, 1, any_count); });
  command.option("--range", "A:B", "In that unit; all of the detector by default", [&](Text text) {
    layout.range = parse_radii(text);
    arguments.options.has_range = true;
  });
  command.option("--sectors", "N", "Bins along the azimuth, for a cake",
                 [&](Text text) { layout.sectors = parse_integer(text, 1, any_count); });
  command.option("--azimuth", "A:B", "In degrees; -180:180 by default",
                 [&](Text text) { layout.azimuth = parse_azimuths(text); });
  command.option("--split", "HOW", "Share pixels among bins: none (the default), bbox or full",
                 [&](Text text) { layout.splitting = parse_splitting(text); });
}

void add_correction_options(Command& command, Arguments& arguments) {
  using Text = const std::string&;
  AzintOptions& options = arguments.options;
  command.option("--polarisation,--polarization", "F", "Correct for it: 1 is horizontal, 0 is unpolarised",
                 [&](Text text) { options.polarisation = parse_polarisation(text); });
  command.flag("--no-solid-angle", arguments.no_solid_angle, "Leave out the correction for it");
  command.flag("--parallax", options.parallax, "Allow for the depth at which the header's sensor absorbs");
  command.option("--flat", "FILE", "Each pixel's relative response", options.flat_file);
  command.option("--dark", "FILE", "What each pixel reads without a beam, in one frame", options.dark_file);
  command.option("--trusted-range", "A:B", "The stored values that count, in place of the header's",
                 [&](Text text) { options.trusted = parse_interval(text); });
  command.option("--errors", "MODEL", "poisson (the default), or azimuthal for the scatter within a bin",
                 [&](Text text) { options.error_model = parse_error_model(text); });
  command.option("--clip", "SIGMAS", "Leave out pixels this far from their bin's mean, such as Bragg spots",
                 [&](Text text) { options.clip_sigmas = parse_positive(text); });
}

std::function<int()> define(Command& command) {
  const auto arguments = std::make_shared<Arguments>();
  add_input_options(command, arguments->input.inputs, arguments->input.overrides);
  command.option("--poni", "FILE", "pyFAI's calibration, in place of the header's geometry",
                 arguments->input.poni_file);
  command.option("-o,--output", "PREFIX", "Where results go: PREFIX.xye, .h5 and .json; ./friedel-azint by default",
                 arguments->prefix);
  command.flag("--sum-only", arguments->options.sum_only, "Keep no profile of each image");
  add_bin_options(command, *arguments);
  add_correction_options(command, *arguments);
  add_resource_options(command, arguments->resources);
  return [arguments] { return run(*arguments); };
}

const CommandRegistration registration(40, "azint", "Integrate images azimuthally, as for powders", define);

}  // namespace
}  // namespace friedel
