#include "integration/profile/spot_shape.h"

#include <algorithm>
#include <span>

#include "common/model/diffraction.h"
#include "integration/engine/slice.h"

namespace friedel {
namespace {

Covariance times_transpose(const Mat3& m) {
  return {dot(m[0], m[0]), dot(m[1], m[1]), dot(m[2], m[2]), dot(m[0], m[1]), dot(m[0], m[2]), dot(m[1], m[2])};
}

/// Of x, y and z, which the rows of `levers` give for causes with that covariance.
Covariance propagated(const Mat3& causes, const Mat3& levers) {
  const Vec3 x = causes * levers[0], y = causes * levers[1], z = causes * levers[2];
  return {dot(levers[0], x), dot(levers[1], y), dot(levers[2], z),
          dot(levers[0], y), dot(levers[0], z), dot(levers[1], z)};
}

/// Of the six elements of a tensor, if the rows are what its axes cause.
void add_tensor(const Mat3& effects, Covariance* responses) {
  for (int i = 0; i < 3; ++i) responses[i] = outer_product(effects[i]);
  for (int next = 3; const auto& [a, b] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
    responses[next] = outer_product(effects[a] + effects[b]);
    for (int i = 0; i < 6; ++i) responses[next][i] -= responses[a][i] + responses[b][i];
    ++next;
  }
}

Prediction shifted(Prediction prediction, std::span<const Vec3> effects, std::span<const double> causes) {
  Vec3 shift;
  for (std::size_t i = 0; i < causes.size(); ++i) shift += causes[i] * effects[i];
  prediction.pixel = {prediction.pixel.x + shift.x, prediction.pixel.y + shift.y};
  prediction.z += shift.z;
  return prediction;
}

template <class Values>
Values interpolate_along_scan(const std::vector<Values>& points, double progress) {
  const double position = std::clamp(progress, 0.0, 1.0) * static_cast<double>(points.size() - 1);
  const auto before = static_cast<std::size_t>(position), after = std::min(before + 1, points.size() - 1);
  Values values = points[before];
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] += (position - static_cast<double>(before)) * (points[after][i] - values[i]);
  return values;
}

}  // namespace

Covariance BlurResponse::covariance(const BlurVariances& variances) const {
  Covariance total = of_sensor;
  for (int blur = 0; blur < blurs; ++blur) {
    for (int i = 0; i < 6; ++i) total[i] += variances[blur] * of_blur[blur][i];
  }
  return total;
}

Prediction BlurResponse::moved(Prediction prediction, const Drifts& by) const {
  return shifted(prediction, of_drift, by);
}

Prediction BlurResponse::of_piece(Prediction prediction, const CrystalPieces::Offset& offset) const {
  return shifted(prediction, of_offset, offset);
}

BlurVariances ProfileModel::at(double progress) const { return interpolate_along_scan(along_scan, progress); }

Drifts ProfileModel::drifts_at(double progress) const { return interpolate_along_scan(drifts_along_scan, progress); }

double likeness(const Shoebox& box, const Shoebox& other) {
  constexpr double of_sampling = 1.0 / 12;
  const double dz = other.z - box.z, dx = other.x - box.x - box.x_per_z * dz, dy = other.y - box.y - box.y_per_z * dz;
  const double xx = box.xx + of_sampling, yy = box.yy + of_sampling;
  const double in_image = (yy * dx * dx - 2 * box.xy * dx * dy + xx * dy * dy) / (xx * yy - box.xy * box.xy);
  return math::exp(-(in_image + dz * dz / (box.sigma_z * box.sigma_z + of_sampling)) / 2);
}

/// How far a spot moves in pixels and frames, for a unit of each cause.
struct SpotGeometry::Levers {
  Mat3 by_source, by_scattering;
  std::array<Vec3, 2> by_divergence, by_tilt;
  Covariance of_sensor;
};

// A photon whose scattering vector is off by dr, and whose incident one by ds, still meets the Ewald sphere after a
// further turn of -(s1·dr + r·ds) / (s1·t), where t is r's velocity. Its ray changes by dr + ds + t times that turn.
SpotGeometry::Levers SpotGeometry::levers(const Prediction& prediction) const {
  const Panel& panel = experiment_.detector.panels[prediction.panel];
  const Vec3 r = prediction.scattering, s1 = r + experiment_.beam.s0(), t = cross(axis_, r), normal = panel.normal();
  const double per_height = 1 / dot(s1, normal), distance = dot(panel.origin, normal);
  const double wavelength = experiment_.beam.wavelength;
  const Vec3 fast = (1 / panel.pixel_width) * panel.fast, slow = (1 / panel.pixel_height) * panel.slow;
  const auto pixels_per_mm = [&](Vec3 direction) { return direction - (dot(s1, direction) * per_height) * normal; };
  const Mat3 by_source = Mat3::from_rows(pixels_per_mm(fast), pixels_per_mm(slow), {});
  const Mat3 by_ray = (distance * per_height) * by_source;
  const Vec3 by_turn = (-1 / dot(s1, t)) * (by_ray * t + Vec3{0, 0, math::degrees(1) / experiment_.scan.step});
  const auto by_beam = [&](Vec3 change) { return (1 / wavelength) * (by_ray * change + dot(r, change) * by_turn); };
  const Vec3 from_foot = (distance * per_height) * s1 - distance * normal, by_height = by_source * normal;
  const Vec3 ray = wavelength * s1;
  const double depth = std::sqrt(std::max(0.0, experiment_.detector.sensor.path_variance(dot(ray, normal))));
  return {by_source,
          by_ray + Mat3::from_rows(by_turn.x * s1, by_turn.y * s1, by_turn.z * s1),
          {by_beam(cross(across_, experiment_.beam.direction)), by_beam(across_)},
          {dot(from_foot, panel.fast) * by_height, dot(from_foot, panel.slow) * by_height},
          outer_product(depth * Vec3{dot(ray, fast), dot(ray, slow), 0})};
}

BlurResponse SpotGeometry::response(const Prediction& prediction) const {
  const auto [by_source, by_scattering, by_divergence, by_tilt, of_sensor] = levers(prediction);
  const Vec3 r = prediction.scattering;
  BlurResponse response;
  auto& of = response.of_blur;
  of[domain_size] = times_transpose(by_scattering);
  of[strain] = outer_product(by_scattering * r);
  for (int i = 0; i < 6; ++i) of[mosaic][i] = dot(r, r) * of[domain_size][i] - of[strain][i];
  of[divergence_x] = outer_product(by_divergence[0]);
  of[divergence_y] = outer_product(by_divergence[1]);
  for (int i = 0; i < 3; ++i) of[source_x + i] = outer_product(by_source.column(i));
  of[point_spread] = {1, 1, 0, 0, 0, 0};

  Mat3 of_turns;
  for (int i = 0; i < 3; ++i) {
    response.of_drift[source_shift + i] = by_source.column(i);
    of_turns[i] = by_scattering * cross(Mat3::identity()[i], r);
  }
  std::ranges::copy(by_tilt, &response.of_drift[detector_tilt]);
  const Mat3 sample_axes = transpose(experiment_.goniometer.rotation(experiment_.scan.angle_at(prediction.z)));
  const Vec3 own = sample_axes * r;
  const Mat3 by_own = by_scattering * transpose(sample_axes);
  const Vec3 strained[6] = {{own.x, 0, 0},     {0, own.y, 0},     {0, 0, own.z},
                            {own.y, own.x, 0}, {own.z, 0, own.x}, {0, own.z, own.y}};
  for (int i = 0; i < 6; ++i) response.of_drift[lattice_strain + i] = by_own * strained[i];
  const Mat3 of_own_turns = sample_axes * of_turns, of_own_shifts = sample_axes * transpose(by_source);
  for (int i = 0; i < 3; ++i) response.of_drift[crystal_turn + i] = of_own_turns[i];
  add_tensor(of_own_turns, &of[split]);
  add_tensor(of_own_shifts, &of[needle]);
  response.of_offset = {of_own_turns[0],  of_own_turns[1],  of_own_turns[2],
                        of_own_shifts[0], of_own_shifts[1], of_own_shifts[2]};
  response.of_sensor = of_sensor;
  return response;
}

Shoebox SpotGeometry::shoebox(const Prediction& prediction, const Covariance& covariance) const {
  constexpr double narrowest = 0.02, widest = 200;  // Variances in pixels²
  const auto [xx, yy, zz, xy, xz, yz] = covariance;
  const double variance_z = std::max(zz, 1e-4), x_per_z = xz / variance_z, y_per_z = yz / variance_z;
  const double instant_xx = std::clamp(xx - x_per_z * xz, narrowest, widest);
  const double instant_yy = std::clamp(yy - y_per_z * yz, narrowest, widest);
  const double most_xy = 0.95 * std::sqrt(instant_xx * instant_yy), reach = frame_reach * std::sqrt(variance_z);
  const auto frame_at = [](double z) { return static_cast<int>(std::floor(std::clamp(z, -1e9, 1e9))); };
  const Panel& panel = experiment_.detector.panels[prediction.panel];
  return {static_cast<float>(prediction.pixel.x),
          static_cast<float>(prediction.pixel.y),
          static_cast<float>(prediction.z),
          static_cast<float>(std::sqrt(variance_z)),
          static_cast<float>(x_per_z),
          static_cast<float>(y_per_z),
          static_cast<float>(instant_xx),
          static_cast<float>(std::clamp(xy - x_per_z * yz, -most_xy, most_xy)),
          static_cast<float>(instant_yy),
          frame_at(prediction.z - reach),
          frame_at(prediction.z + reach),
          {panel.first_column, panel.first_row, panel.first_column + panel.width, panel.first_row + panel.height}};
}

LaboratoryProfile SpotGeometry::profile_at(const ProfileModel& model, double z) const {
  const double progress = z / experiment_.scan.frame_count;
  LaboratoryProfile profile{model.at(progress), model.drifts_at(progress), model.prediction_error};
  const Mat3 rotation = experiment_.goniometer.rotation(experiment_.scan.angle_at(z));
  const auto turned = [&](const double* of) {
    return rotation * Mat3::from_rows({of[0], of[3], of[4]}, {of[3], of[1], of[5]}, {of[4], of[5], of[2]}) *
           transpose(rotation);
  };
  profile.turns = turned(&profile.variances[split]);
  profile.sources = turned(&profile.variances[needle]);
  profile.deformation = turned(&profile.drifts[lattice_strain]);
  const double* turn = &profile.drifts[crystal_turn];
  for (int i = 0; i < 3; ++i) {
    profile.turns[i][i] += profile.variances[mosaic];
    profile.sources[i][i] += profile.variances[source_x + i];
    profile.deformation[i] += cross(Mat3::identity()[i], rotation * Vec3{turn[0], turn[1], turn[2]});
  }
  return profile;
}

Shoebox SpotGeometry::shoebox(const Prediction& prediction, const LaboratoryProfile& profile) const {
  const auto [by_source, by_scattering, by_divergence, by_tilt, of_sensor] = levers(prediction);
  const auto& [variances, drifts, errors, turns, sources, deformation] = profile;
  const Vec3 r = prediction.scattering;
  Covariance covariance = of_sensor;
  const auto add = [&](double factor, const Covariance& part) {
    for (int i = 0; i < 6; ++i) covariance[i] += factor * part[i];
  };
  add(variances[domain_size], times_transpose(by_scattering));
  add(variances[strain], outer_product(by_scattering * r));
  add(variances[divergence_x], outer_product(by_divergence[0]));
  add(variances[divergence_y], outer_product(by_divergence[1]));
  add(1, propagated(turns, Mat3::from_rows(cross(r, by_scattering[0]), cross(r, by_scattering[1]),
                                           cross(r, by_scattering[2]))));
  add(1, propagated(sources, by_source));
  covariance[0] += variances[point_spread] + errors[0];
  covariance[1] += variances[point_spread] + errors[1];
  covariance[2] *= 1 + errors[2];
  const std::array shifts{by_source * Vec3{drifts[source_shift], drifts[source_shift + 1], drifts[source_shift + 2]},
                          by_scattering * (deformation * r), by_tilt[0], by_tilt[1]};
  return shoebox(shifted(prediction, shifts, std::array{1.0, 1.0, drifts[detector_tilt], drifts[detector_tilt + 1]}),
                 covariance);
}

SplitShape SpotGeometry::split_shape(const Prediction& prediction, const BlurResponse& own,
                                     const ProfileModel& model) const {
  const CrystalPieces& pieces = model.pieces.value();
  const Prediction centre = own.moved(prediction, model.drifts_at(prediction.z / experiment_.scan.frame_count));
  const Covariance covariance = own.covariance(pieces.variances);
  std::array<Shoebox, SplitShape::pieces> boxes;
  for (int i = 0; i < SplitShape::pieces; ++i) boxes[i] = shoebox(own.of_piece(centre, pieces.offsets[i]), covariance);
  SplitShape shape = without_pieces(boxes.front());
  shape.height = 0;
  for (int i = 0; i < SplitShape::pieces; ++i) {
    shape.items[i] = {static_cast<float>(pieces.shares[i]), boxes[i].x, boxes[i].y, boxes[i].z};
    double height = 0;
    for (int j = 0; j < SplitShape::pieces; ++j) height += pieces.shares[j] * likeness(boxes[i], boxes[j]);
    shape.height = std::max(shape.height, static_cast<float>(height));
  }
  return shape;
}

double SpotGeometry::correction(const Prediction& prediction) const {
  const Vec3 out = ray(prediction);
  const double cosine = dot(out, experiment_.detector.panels[prediction.panel].normal());
  return inverse_lorentz(out, experiment_.beam.direction, axis_) /
         (experiment_.beam.polarisation_factor(out) * experiment_.detector.sensor.efficiency(cosine));
}

double SpotGeometry::zeta(const Prediction& prediction) const {
  return friedel::zeta(ray(prediction), experiment_.beam.direction, axis_);
}

}  // namespace friedel
