#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/log.h"
#include "reader/data_set.h"
#include "tools/arguments/command.h"
#include "tools/arguments/input_options.h"

namespace friedel {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

const char* name_of(PixelType type) {
  constexpr const char* names[] = {"uint8", "int8", "uint16", "int16", "uint32", "int32"};
  return names[static_cast<int>(type)];
}

int missing_frames(const Sweep& sweep) {
  int missing = 0;
  for (int i = 0; i < sweep.experiment.scan.frame_count; ++i) missing += sweep.frames->expected_size(i) == 0 ? 1 : 0;
  return missing;
}

/// Without the last bits that changes of unit leave behind, and without negative zeros.
double tidy(double value) { return std::rint(value * 1e9) / 1e9 + 0.0; }

Json json_of(Vec3 vector) { return {tidy(vector.x), tidy(vector.y), tidy(vector.z)}; }

Json json_of(const Panel& panel) {
  return {{"origin", json_of(panel.origin)},     {"fast", json_of(panel.fast)},
          {"slow", json_of(panel.slow)},         {"pixel_size", {tidy(panel.pixel_width), tidy(panel.pixel_height)}},
          {"size", {panel.width, panel.height}}, {"first_pixel", {panel.first_column, panel.first_row}}};
}

Json json_of(const Sweep& sweep) {
  const Experiment& experiment = sweep.experiment;
  const auto& [beam, detector, goniometer, scan, crystal] = experiment;
  const bool is_placed = !detector.panels.empty(), has_wavelength = beam.wavelength > 0;
  Json axes = Json::array(), panels = Json::array();
  for (const GoniometerAxis& axis : goniometer.axes) {
    const bool is_scanned = &axis == &goniometer.axes[goniometer.scanned];
    axes.push_back({{"name", axis.name},
                    {"vector", json_of(axis.vector)},
                    {"angle", tidy(is_scanned ? scan.start : axis.angle)},
                    {"scanned", is_scanned}});
  }
  for (const Panel& panel : detector.panels) panels.push_back(json_of(panel));
  const PixelPosition centre = is_placed ? experiment.beam_centre() : PixelPosition{};
  return {
      {"name", sweep.name},
      {"format", sweep.format},
      {"frames", scan.frame_count},
      {"missing_frames", missing_frames(sweep)},
      {"first_frame", scan.first_frame_number},
      {"start_angle", tidy(scan.start)},
      {"rotation_step", tidy(scan.step)},
      {"axis", json_of(goniometer.rotation_axis())},
      {"goniometer", axes},
      {"wavelength", has_wavelength ? Json(tidy(beam.wavelength)) : Json()},
      {"polarisation", tidy(beam.polarisation_fraction)},
      {"beam_centre", is_placed ? Json{tidy(centre.x), tidy(centre.y)} : Json()},
      {"distance", is_placed ? Json(tidy(experiment.distance())) : Json()},
      {"d_min", is_placed && has_wavelength ? Json(tidy(experiment.finest_resolution())) : Json()},
      {"detector", detector.name},
      {"image_size", {detector.width, detector.height}},
      {"pixel_type", scan.frame_count > 0 ? Json(name_of(sweep.frames->pixel_type())) : Json()},
      {"trusted_range",
       {static_cast<std::int64_t>(std::ceil(detector.trusted_min)), static_cast<std::int64_t>(detector.trusted_max)}},
      {"gain", detector.gain},
      {"pedestal", detector.pedestal},
      {"masked_pixels", sweep.mask.excluded_count()},
      {"sensor",
       {{"material", detector.sensor_material},
        {"thickness", tidy(detector.sensor.thickness)},
        {"attenuation", tidy(detector.sensor.attenuation)}}},
      {"panels", panels}};
}

void print_json(const DataSet& data) {
  Json all{{"format_version", format_version}, {"sweeps", Json::array()}, {"warnings", Json::array()}};
  for (const Sweep& sweep : data.sweeps) all["sweeps"].push_back(json_of(sweep));
  for (const Warning& warning : data.warnings)
    all["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
  fmt::print("{}\n", all.dump(2, ' ', false, Json::error_handler_t::replace));
}

std::string text_of(Vec3 vector) {
  return fmt::format("{:.6g}, {:.6g}, {:.6g}", tidy(vector.x), tidy(vector.y), tidy(vector.z));
}

void print_line(const char* label, const std::string& value) { fmt::print("  {:<15}{}\n", label, value); }

void print_scan(const Sweep& sweep) {
  const Scan& scan = sweep.experiment.scan;
  const Goniometer& goniometer = sweep.experiment.goniometer;
  const int missing = missing_frames(sweep);
  print_line("Frames",
             fmt::format("{}{}{}", scan.frame_count,
                         scan.first_frame_number == 1 ? "" : fmt::format(", from number {}", scan.first_frame_number),
                         missing == 0 ? "" : fmt::format(", {} of them missing", missing)));
  print_line("Rotation", scan.step == 0 ? fmt::format("none: stills at {:g}°", scan.start)
                                        : fmt::format("{:g}° to {:g}°, in steps of {:g}°", scan.start,
                                                      tidy(scan.angle_at(scan.frame_count)), scan.step));
  print_line("Axis", text_of(goniometer.rotation_axis()));
  for (const GoniometerAxis& axis : goniometer.axes) {
    const std::string setting =
        &axis == &goniometer.axes[goniometer.scanned] ? "scanned" : fmt::format("at {:g}°", axis.angle);
    if (goniometer.axes.size() > 1) print_line("", fmt::format("{}: {}, {}", axis.name, text_of(axis.vector), setting));
  }
}

void print_geometry(const Experiment& experiment) {
  const Panel& panel = experiment.detector.panels[experiment.central_panel()];
  if (experiment.detector.panels.size() > 1) {
    print_line("Panels", fmt::format("{}; the next lines are for the one nearest to the beam",
                                     experiment.detector.panels.size()));
  }
  print_line("Pixel size", fmt::format("{:g} x {:g} mm", panel.pixel_width, panel.pixel_height));
  print_line("Fast axis", text_of(panel.fast));
  print_line("Slow axis", text_of(panel.slow));
  print_line("Origin", text_of(panel.origin) + " mm");
  print_line("Distance", fmt::format("{:.3f} mm", experiment.distance()));
  const PixelPosition centre = experiment.beam_centre();
  print_line("Beam centre", fmt::format("{:.2f}, {:.2f} pixels ({:.2f}, {:.2f} mm)", centre.x, centre.y,
                                        (centre.x - panel.first_column) * panel.pixel_width,
                                        (centre.y - panel.first_row) * panel.pixel_height));
  if (experiment.beam.wavelength > 0)
    print_line("Resolution", fmt::format("{:.2f} Å at the furthest corner", experiment.finest_resolution()));
}

void print_sweep(const Sweep& sweep) {
  const Beam& beam = sweep.experiment.beam;
  const Detector& detector = sweep.experiment.detector;
  fmt::print("{}\n", sweep.name);
  print_line("Format", sweep.format);
  print_scan(sweep);
  print_line("Wavelength", beam.wavelength > 0 ? fmt::format("{:g} Å", beam.wavelength) : "unknown");
  print_line("Polarisation", fmt::format("{:g}", beam.polarisation_fraction));
  print_line("Detector", detector.name.empty() ? "unnamed" : detector.name);
  print_line("Image", fmt::format("{} x {} pixels{}, {} masked", detector.width, detector.height,
                                  sweep.experiment.scan.frame_count > 0
                                      ? fmt::format(" of {}", name_of(sweep.frames->pixel_type()))
                                      : "",
                                  sweep.mask.excluded_count()));
  print_line("Trusted range", fmt::format("{:.0f} to {:.0f}", detector.trusted_min, detector.trusted_max));
  if (detector.gain != 1 || detector.pedestal != 0)
    print_line("Gain", fmt::format("{:g}, over a pedestal of {:g}", detector.gain, detector.pedestal));
  if (detector.sensor.thickness > 0) {
    print_line("Sensor", fmt::format("{:g} mm of {}, attenuation {:.4g} /mm", detector.sensor.thickness,
                                     detector.sensor_material, detector.sensor.attenuation));
  }
  if (!detector.panels.empty()) print_geometry(sweep.experiment);
}

struct Options {
  std::vector<std::string> inputs;
  HeaderOverrides overrides;
  bool json = false;
};

int run_info(const Options& options) {
  const DataSet data = open_data_set(options.inputs, options.overrides, Purpose::describe);
  for (const Warning& warning : data.warnings) log::warning(fmt::format("{} [{}]", warning.message, warning.code));
  if (options.json) {
    print_json(data);
    return 0;
  }
  for (const Sweep& sweep : data.sweeps) {
    if (&sweep != data.sweeps.data()) fmt::print("\n");
    print_sweep(sweep);
  }
  return 0;
}

std::function<int()> define_info(Command& command) {
  const auto options = std::make_shared<Options>();
  add_input_options(command, options->inputs, options->overrides);
  command.flag("--json", options->json, "Print JSON, for scripts");
  return [options] { return run_info(*options); };
}

const CommandRegistration info_registration(20, "info", "What the files hold, and the geometry as it was understood",
                                            define_info, Launch::as_any_ranks);

}  // namespace
}  // namespace friedel
