#pragma once

#include <array>
#include <vector>

#include "integration/engine/shoebox.h"
#include "integration/prediction.h"

namespace friedel {

/// Of x, y (pixels) and z (frames): xx, yy, zz, xy, xz, yz.
using Covariance = std::array<double, 6>;

/// What spreads a reflection's photons. Each has a variance: of an angle in radians, a relative change, or a length
/// in Å⁻¹, mm or pixels. A spread of wavelengths acts as strain does.
enum Blur {
  mosaic,
  domain_size,
  strain,
  divergence_x,
  divergence_y,
  source_x,
  source_y,
  source_z,
  point_spread,
  blurs
};
using BlurVariances = std::array<double, blurs>;

/// How each blur, at unit variance, spreads one reflection.
struct BlurResponse {
  std::array<Covariance, blurs> of_blur;
  Covariance of_sensor;  ///< From the depth at which photons are absorbed, which is known

  Covariance covariance(const BlurVariances& variances) const;
};

/// The sizes of one sweep's spots.
struct ProfileModel {
  /// At evenly spaced points from the scan's start to its end; one if they do not vary.
  std::vector<BlurVariances> along_scan;
  /// How far spots lie from their predictions: variances in pixels², and for z as a share of the spot's own.
  std::array<double, 3> prediction_error{};

  BlurVariances at(double progress) const;
};

/// What the reflections of one sweep share.
class SpotGeometry {
 public:
  explicit SpotGeometry(const Experiment& experiment)
      : experiment_(experiment), axis_(experiment.goniometer.rotation_axis()) {}

  BlurResponse response(const Prediction& prediction) const;
  /// Its frames may lie beyond the scan.
  Shoebox shoebox(const Prediction& prediction, const Covariance& covariance) const;
  Shoebox shoebox(const Prediction& prediction, const ProfileModel& model) const;
  /// The factor from recorded photons to intensity: Lorentz, polarisation and the sensor's efficiency.
  double correction(const Prediction& prediction) const;
  double zeta(const Prediction& prediction) const;

 private:
  Vec3 ray(const Prediction& prediction) const { return unit(prediction.scattering + experiment_.beam.s0()); }

  const Experiment& experiment_;
  Vec3 axis_;
};

}  // namespace friedel
