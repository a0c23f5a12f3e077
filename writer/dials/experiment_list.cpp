#include <fmt/format.h>

#include <gemmi/symmetry.hpp>
#include <numeric>

#include "common/md5.h"
#include "writer/dials/dials_files.h"
#include "writer/json.h"

namespace friedel::dials {
namespace {

Json json_of(Vec3 vector) { return {vector.x, vector.y, vector.z}; }

Json json_of(const Mat3& m) { return {m[0].x, m[0].y, m[0].z, m[1].x, m[1].y, m[1].z, m[2].x, m[2].y, m[2].z}; }

Json beam_of(const Beam& beam) {
  return {{"__id__", "monochromatic"},
          {"direction", json_of(-beam.direction)},
          {"wavelength", beam.wavelength},
          {"divergence", 0.0},
          {"sigma_divergence", 0.0},
          {"polarization_normal", json_of(beam.polarisation_normal)},
          {"polarization_fraction", beam.polarisation_fraction},
          {"flux", 0.0},
          {"transmission", 1.0}};
}

/// dxtbx's parallax counts the photons that pass through the sensor as absorbed at its face, so it is smaller than
/// ours. A panel that is further away by this much (mm) predicts our positions, in the sense of least squares.
double depth_beyond_dxtbx(const Panel& panel, const Sensor& sensor) {
  constexpr int steps = 8;
  double sum = 0, weights = 0;
  for (int i = 0; i < steps * steps; ++i) {
    const int column = i % steps, row = i / steps;
    const PixelPosition pixel{panel.first_column + panel.width * (column + 0.5) / steps,
                              panel.first_row + panel.height * (row + 0.5) / steps};
    const double cosine = dot(unit(panel.lab_position(pixel)), panel.normal());
    const double tangent_squared = 1 / math::square(cosine) - 1;
    sum += tangent_squared * cosine * sensor.mean_path(cosine) * (1 - sensor.efficiency(cosine));
    weights += tangent_squared;
  }
  return weights > 0 ? sum / weights : 0;
}

Json panel_of(const Detector& detector, std::size_t number) {
  const Panel& panel = detector.panels[number];
  const Sensor& sensor = detector.sensor;
  const bool has_depth = sensor.thickness * sensor.attenuation > 0;
  return {{"name", fmt::format("Panel{}", number)},
          {"type", has_depth ? "SENSOR_PAD" : "SENSOR_UNKNOWN"},
          {"fast_axis", json_of(panel.fast)},
          {"slow_axis", json_of(panel.slow)},
          {"origin", json_of(panel.origin + depth_beyond_dxtbx(panel, sensor) * panel.normal())},
          {"raw_image_offset", {panel.first_column, panel.first_row}},
          {"image_size", {panel.width, panel.height}},
          {"pixel_size", {panel.pixel_width, panel.pixel_height}},
          {"trusted_range", {detector.trusted_min, detector.trusted_max}},
          {"thickness", sensor.thickness},
          {"material", detector.sensor_material},
          {"mu", sensor.attenuation},
          {"identifier", detector.name},
          {"mask", Json::array()},
          {"gain", detector.gain},
          {"pedestal", detector.pedestal},
          {"px_mm_strategy", {{"type", has_depth ? "ParallaxCorrectedPxMmStrategy" : "SimplePxMmStrategy"}}}};
}

Json detector_of(const Detector& detector) {
  Json panels = Json::array();
  for (std::size_t i = 0; i < detector.panels.size(); ++i) panels.push_back(panel_of(detector, i));
  return {{"panels", panels}};
}

Json goniometer_of(const Goniometer& goniometer) {
  const int count = static_cast<int>(goniometer.axes.size());
  if (count == 1) {
    return {{"rotation_axis", json_of(goniometer.rotation_axis())},
            {"fixed_rotation", json_of(Mat3::identity())},
            {"setting_rotation", json_of(Mat3::identity())}};
  }
  // dxtbx starts at the sample.
  Json json{{"scan_axis", count - 1 - goniometer.scanned}};
  for (int i = count - 1; i >= 0; --i) {
    json["axes"].push_back(json_of(goniometer.axes[i].vector));
    json["angles"].push_back(i == goniometer.scanned ? 0.0 : goniometer.axes[i].angle);
    json["names"].push_back(goniometer.axes[i].name);
  }
  return json;
}

Json scan_of(const Scan& scan, int first_image) {
  const std::vector<double> unknown(scan.frame_count);
  return {{"image_range", {first_image, first_image + scan.frame_count - 1}},
          {"batch_offset", 0},
          {"oscillation", {scan.start, scan.step}},
          {"exposure_time", unknown},
          {"epochs", unknown},
          {"valid_image_ranges", Json::object()}};
}

/// By Newton's iteration for the polar decomposition.
Mat3 nearest_rotation(Mat3 matrix) {
  for (int round = 0; round < 6; ++round) matrix = 0.5 * (matrix + transpose(inverse(matrix)));
  return matrix;
}

/// The static model has the merged data's cell, which obeys the group. Predictions come from the scan points.
Json crystal_of(const UnmergedData& data, const Experiment& sweep) {
  const Crystal& crystal = *sweep.crystal;
  const Mat3 unturned = data.cell.reciprocal_basis();
  const Mat3 axes = inverse(nearest_rotation(crystal.basis * inverse(unturned)) * unturned);
  Json points = Json::array();
  const int frames = sweep.scan.frame_count;
  for (int z = 0; z <= frames; ++z) points.push_back(json_of(crystal.basis_at(static_cast<double>(z) / frames)));
  return {{"__id__", "crystal"},
          {"real_space_a", json_of(axes[0])},
          {"real_space_b", json_of(axes[1])},
          {"real_space_c", json_of(axes[2])},
          {"space_group_hall_symbol", gemmi::get_spacegroup_by_name(data.space_group).hall},
          {"A_at_scan_points", points}};
}

Json imageset_of(const IntegratedSweep& sweep, int frames) {
  Json json{{"__id__", "ImageSequence"}, {"template", sweep.images}};
  if (sweep.is_master) {
    std::vector<int> indices(frames);
    std::iota(indices.begin(), indices.end(), sweep.first_image - 1);
    json["single_file_indices"] = indices;
  }
  for (const char* table : {"mask", "gain", "pedestal", "dx", "dy"}) json[table] = nullptr;
  json["params"] = Json::object();
  return json;
}

}  // namespace

std::string identifier(const IntegratedData& data, std::size_t sweep) {
  const Experiment& experiment = data.unmerged.sweeps[sweep];
  const Json traits{sweep, experiment.scan.start, experiment.scan.frame_count, json_of(experiment.crystal->basis)};
  const std::string text = traits.dump(), digits = md5_hex(text);
  return fmt::format("{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4), digits.substr(12, 4),
                     digits.substr(16, 4), digits.substr(20));
}

std::string experiment_list(const IntegratedData& data) {
  Json list{{"__id__", "ExperimentList"}, {"experiment", Json::array()}};
  for (std::size_t i = 0; i < data.sweeps.size(); ++i) {
    const Experiment& experiment = data.unmerged.sweeps[i];
    const IntegratedSweep& sweep = data.sweeps[i];
    const Json profile{{"__id__", "gaussian_rs"},
                       {"n_sigma", 3},
                       {"sigma_b", sweep.divergence},
                       {"sigma_m", std::max(experiment.crystal->mosaicity, 1e-3)}};
    const Json models{{"imageset", imageset_of(sweep, experiment.scan.frame_count)},
                      {"beam", beam_of(experiment.beam)},
                      {"detector", detector_of(experiment.detector)},
                      {"goniometer", goniometer_of(experiment.goniometer)},
                      {"scan", scan_of(experiment.scan, sweep.first_image)},
                      {"crystal", crystal_of(data.unmerged, experiment)},
                      {"profile", profile}};
    Json entry{{"__id__", "Experiment"}, {"identifier", identifier(data, i)}};
    for (const auto& [name, model] : models.items()) {
      entry[name] = i;
      list[name].push_back(model);
    }
    list["experiment"].push_back(entry);
  }
  list["scaling_model"] = Json::array();
  // Python reads the file in the locale's encoding, so it is ASCII.
  return list.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace friedel::dials
