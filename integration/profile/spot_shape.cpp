#include "integration/profile/spot_shape.h"

#include <algorithm>

#include "common/model/diffraction.h"
#include "integration/engine/slice.h"

namespace friedel {
namespace {

Covariance outer(Vec3 v) { return {v.x * v.x, v.y * v.y, v.z * v.z, v.x * v.y, v.x * v.z, v.y * v.z}; }

Covariance times_transpose(const Mat3& m) {
  return {dot(m[0], m[0]), dot(m[1], m[1]), dot(m[2], m[2]), dot(m[0], m[1]), dot(m[0], m[2]), dot(m[1], m[2])};
}

}  // namespace

Covariance BlurResponse::covariance(const BlurVariances& variances) const {
  Covariance total = of_sensor;
  for (int blur = 0; blur < blurs; ++blur) {
    for (int i = 0; i < 6; ++i) total[i] += variances[blur] * of_blur[blur][i];
  }
  return total;
}

BlurVariances ProfileModel::at(double progress) const {
  const double position = std::clamp(progress, 0.0, 1.0) * static_cast<double>(along_scan.size() - 1);
  const auto before = static_cast<std::size_t>(position), after = std::min(before + 1, along_scan.size() - 1);
  BlurVariances variances = along_scan[before];
  for (int blur = 0; blur < blurs; ++blur) {
    variances[blur] += (position - static_cast<double>(before)) * (along_scan[after][blur] - variances[blur]);
  }
  return variances;
}

// A photon whose scattering vector is off by dr, and whose incident one by ds, still meets the Ewald sphere after a
// further turn of -(s1·dr + r·ds) / (s1·t), where t is r's velocity. Its ray changes by dr + ds + t times that turn.
BlurResponse SpotGeometry::response(const Prediction& prediction) const {
  const Panel& panel = experiment_.detector.panels[prediction.panel];
  const Vec3 r = prediction.scattering, s1 = r + experiment_.beam.s0(), t = cross(axis_, r), normal = panel.normal();
  const double along_normal = dot(s1, normal), frames_per_radian = math::degrees(1) / experiment_.scan.step;
  const auto pixels_per_mm = [&](Vec3 direction, double pixel) {
    return (direction - (dot(s1, direction) / along_normal) * normal) / pixel;
  };
  const Mat3 by_source =
      Mat3::from_rows(pixels_per_mm(panel.fast, panel.pixel_width), pixels_per_mm(panel.slow, panel.pixel_height), {});
  const Mat3 by_ray = (dot(panel.origin, normal) / along_normal) * by_source;
  const Vec3 by_turn = by_ray * t + Vec3{0, 0, frames_per_radian};
  const auto with_turn = [&](Vec3 cause) {
    const Vec3 turn = cause / -dot(s1, t);
    return by_ray + Mat3::from_rows(by_turn.x * turn, by_turn.y * turn, by_turn.z * turn);
  };
  const Mat3 by_scattering = with_turn(s1), by_beam = (1 / experiment_.beam.wavelength) * with_turn(r);
  const Vec3 across = unit(cross(experiment_.beam.direction, axis_));

  BlurResponse response;
  auto& of = response.of_blur;
  of[domain_size] = times_transpose(by_scattering);
  of[strain] = outer(by_scattering * r);
  for (int i = 0; i < 6; ++i) of[mosaic][i] = dot(r, r) * of[domain_size][i] - of[strain][i];
  of[divergence_x] = outer(by_beam * cross(across, experiment_.beam.direction));
  of[divergence_y] = outer(by_beam * across);
  for (int i = 0; i < 3; ++i) of[source_x + i] = outer(by_source.column(i));
  of[point_spread] = {1, 1, 0, 0, 0, 0};
  const Vec3 ray = unit(s1);
  const double depth = std::sqrt(std::max(0.0, experiment_.detector.sensor.path_variance(dot(ray, normal))));
  response.of_sensor =
      outer(depth * Vec3{dot(ray, panel.fast) / panel.pixel_width, dot(ray, panel.slow) / panel.pixel_height, 0});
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

Shoebox SpotGeometry::shoebox(const Prediction& prediction, const ProfileModel& model) const {
  Covariance covariance = response(prediction).covariance(model.at(prediction.z / experiment_.scan.frame_count));
  covariance[0] += model.prediction_error[0];
  covariance[1] += model.prediction_error[1];
  covariance[2] *= 1 + model.prediction_error[2];
  return shoebox(prediction, covariance);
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
