#include "reader/poni.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/errors.h"
#include "common/settings_file.h"
#include "reader/io/text.h"
#include "reader/model/plausible.h"
#include "reader/model/sensor.h"

namespace friedel {
namespace {

// What pyFAI's names of detectors imply, in mm. The first that fits counts.
constexpr std::pair<std::string_view, double> family_pixels[] = {{"pilatus4", 0.15}, {"pilatus", 0.172},
                                                                 {"eiger", 0.075},   {"jungfrau", 0.075},
                                                                 {"lambda", 0.055},  {"maxipix", 0.055}};
// pyFAI places their pixels by rules or files of its own.
constexpr std::string_view irregular_families[] = {"aarhus", "cirpad",  "rapid",         "imxpad",
                                                   "xpad",   "pixirad", "nexusdetector", "jungfrau_16m"};

class PoniText {
 public:
  explicit PoniText(const std::string& path) : path_(path) {
    const std::string content = text::lower(read_settings_file(path, 1 << 16));
    for (std::string_view line : text::split(content, "\n")) {
      line = line.substr(0, line.find('#'));
      const std::size_t colon = line.find(':');
      // As in pyFAI, which appends each new calibration to the file, the last entry counts.
      if (colon != std::string_view::npos) {
        values_[std::string(text::trim(line.substr(0, colon)))] = text::trim(line.substr(colon + 1));
      }
    }
  }

  FileError error(const std::string& cause) const { return {path_, cause}; }

  // Of a key of the file's, or else of one within its Detector_config. Empty if there is none.
  std::string value(const std::string& key, const std::string& config_key = "") const {
    std::string_view found = lookup(key);
    const std::string_view config = lookup("detector_config");
    for (const char quote : {'"', '\''}) {
      const std::size_t at = config.find(quote + config_key + quote), colon = config.find(':', at);
      if (config_key.empty() || colon == std::string_view::npos) continue;
      found = text::trim(config.substr(colon + 1));
      found = found.substr(0, found.find_first_of(found.starts_with('[') ? "]" : ",}"));
    }
    found = text::trim(found, " \t\"'[");
    return std::string(found == "none" || found == "null" ? "" : found);
  }

  std::optional<double> number(const std::string& key, const std::string& config_key = "") const {
    const std::string words = value(key, config_key);
    const auto parsed = text::number(words);
    if (!words.empty() && !parsed) {
      throw error(fmt::format("its {}, '{}', is not a number such as 0.172", config_key.empty() ? key : config_key,
                              text::printable(words)));
    }
    return parsed;
  }

  double required(const std::string& key) const {
    const auto found = number(key);
    if (!found)
      throw error(fmt::format("it has no line '{}: ...'. Is it a whole .poni file, as pyFAI writes it?", key));
    if (std::fabs(*found) > 1e3) throw error(fmt::format("its {} of {:g} is impossible", key, *found));
    return *found;
  }

  std::optional<double> from_metres(std::optional<double> metres, const Quantity& quantity, double factor) const {
    if (metres && !quantity.allows(*metres * factor)) {
      throw error(fmt::format("its {} of {:g} m is not from {:g} to below {:g} {}. The file's lengths are in metres",
                              quantity.name, *metres, quantity.least, quantity.most, quantity.unit));
    }
    return metres ? std::optional(*metres * factor) : std::nullopt;
  }

 private:
  std::string_view lookup(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string_view() : found->second;
  }

  std::string path_;
  std::map<std::string, std::string> values_;
};

void read_pixels(const PoniText& file, Poni& poni) {
  const std::string detector = file.value("detector");
  const auto is_family = [&](std::string_view family) { return detector.starts_with(family); };
  if (!file.value("splinefile", "splinefile").empty() || detector == "jungfrau" ||
      std::ranges::any_of(irregular_families, is_family)) {
    throw file.error(
        "its detector has a spline file, or pixels that are not on a flat and even grid. Correct the images for "
        "distortion, and calibrate those");
  }
  poni.pixel1 = file.from_metres(file.number("pixelsize1", "pixel1"), quantity::pixel_size, 1e3);
  poni.pixel2 = file.from_metres(file.number("pixelsize2", "pixel2"), quantity::pixel_size, 1e3);
  for (const auto& [family, size] : family_pixels) {
    if (!is_family(family)) continue;
    poni.pixel1 = poni.pixel1.value_or(size);
    poni.pixel2 = poni.pixel2.value_or(size);
  }
  const std::string shape = file.value("", "max_shape");
  if (const auto sides = text::split(shape, ", \t"); sides.size() == 2) {
    poni.shape = {text::number(sides[0]).value_or(0), text::number(sides[1]).value_or(0)};
  }
  const double orientation = file.number("", "orientation").value_or(3);
  if (orientation < 0 || orientation > 4 || orientation != std::floor(orientation)) {
    throw file.error(fmt::format("its orientation of {:g} is not one of 0 to 4", orientation));
  }
  poni.orientation = static_cast<int>(orientation);
}

}  // namespace

Poni read_poni(const std::string& path) {
  const PoniText file(path);
  if (const double version = file.number("poni_version").value_or(1); version > 3) {
    throw file.error(fmt::format("it has version {:g}, and this release reads up to 3", version));
  }
  const double distance = file.required(file.value("dist").empty() ? "distance" : "dist");
  Poni poni{path,
            file.from_metres(distance, quantity::distance, 1e3).value_or(0),
            1e3 * file.required("poni1"),
            1e3 * file.required("poni2"),
            file.required("rot1"),
            file.required("rot2"),
            file.required("rot3")};
  poni.wavelength = file.from_metres(file.number("wavelength"), quantity::wavelength, 1e10);
  read_pixels(file, poni);
  if (file.value("parallax") == "true") {
    poni.sensor_material = sensor_formula(file.value("", "material")).value_or("");
    poni.sensor_thickness = file.from_metres(file.number("", "thickness"), quantity::thickness, 1e3).value_or(0);
    if (poni.sensor_material.empty() || poni.sensor_thickness == 0) {
      throw file.error("its parallax needs a sensor of Si, CdTe or GaAs with a thickness. Calibrate without parallax");
    }
  }
  return poni;
}

Panel Poni::panel(int width, int height, double pixel_width, double pixel_height) const {
  if (shape && *shape != std::pair<double, double>(height, width)) {
    throw FileError(path, fmt::format("it is for images of {:g} x {:g} pixels, and these have {} x {}. If they are "
                                      "binned or cropped, give their pixels' size with --pixel-size",
                                      shape->second, shape->first, width, height));
  }
  // pyFAI's axes 1, 2 and 3 are imgCIF's y, x and -z. Its first two rotations are left-handed.
  const Vec3 axis1{0, 1, 0}, axis2{1, 0, 0}, axis3{0, 0, -1};
  const bool flips_rows = orientation == 1 || orientation == 2, flips_columns = orientation == 1 || orientation == 4;
  // Such an orientation measures from the image's other side, and mirrors the result back.
  const Mat3 mirror{{{flips_columns ? -1.0 : 1.0, 0, 0}, {0, flips_rows ? -1.0 : 1.0, 0}, {0, 0, 1}}};
  const Mat3 to_lab =
      mirror * rotation_matrix(axis3, rot3) * rotation_matrix(axis2, -rot2) * rotation_matrix(axis1, -rot1);
  const Vec3 corner = ((flips_rows ? height * pixel_height : 0) - poni1) * axis1 +
                      ((flips_columns ? width * pixel_width : 0) - poni2) * axis2 + distance * axis3;
  return {to_lab * corner, to_lab * (mirror * axis2), to_lab * (mirror * axis1), pixel_width, pixel_height, width,
          height};
}

void calibrate(Experiment& experiment, const Poni& poni, const HeaderOverrides& overrides) {
  Poni chosen = poni;
  if (overrides.pixel_size) {
    chosen.pixel1 = chosen.pixel2 = overrides.pixel_size;
    chosen.shape.reset();
  }
  Detector& detector = experiment.detector;
  experiment.beam = {.wavelength = experiment.beam.wavelength};
  detector.panels = {chosen.panel(detector.width, detector.height,
                                  chosen.pixel2.value_or(detector.panels[0].pixel_width),
                                  chosen.pixel1.value_or(detector.panels[0].pixel_height))};
  if (poni.sensor_thickness > 0) {
    detector.sensor = {poni.sensor_thickness, sensor_attenuation(poni.sensor_material, experiment.beam.wavelength)};
  }
  if (overrides.distance) experiment.set_distance(*overrides.distance);
  if (overrides.beam_centre) experiment.set_beam_centre(*overrides.beam_centre);
}

DataSet open_calibrated(const std::vector<std::string>& inputs, const HeaderOverrides& overrides, const Poni& poni,
                        bool needs_wavelength) {
  const auto wavelength = overrides.wavelength ? overrides.wavelength : poni.wavelength;
  const bool does_without = !wavelength && !needs_wavelength && poni.sensor_thickness == 0;
  // Stand-ins keep the reader from asking the headers for what is replaced below.
  HeaderOverrides stand_ins = overrides;
  stand_ins.distance = poni.distance;
  stand_ins.beam_centre = PixelPosition{1, 1};
  stand_ins.wavelength = does_without ? 1 : wavelength;
  if (!overrides.pixel_size) stand_ins.pixel_size = poni.pixel2;
  DataSet data = open_data_set(inputs, stand_ins);

  for (Sweep& sweep : data.sweeps) {
    if (does_without) sweep.experiment.beam.wavelength = 0;
    calibrate(sweep.experiment, poni, overrides);
  }
  return data;
}

}  // namespace friedel
