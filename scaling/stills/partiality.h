#pragma once

#include <array>

#include "common/model/still_data.h"

// What a still records of a reflection is its intensity times
//   scale * exp(-B / (2 d²)) * exp(-e² / (2 w²)) / w,
// where e is its excitation error. The width w has a part that is constant (the size of the domains), one in
// proportion to 1/d (mosaic spread and divergence), and one to 1/d² (bandwidth). As the Gaussian is a density across
// the Ewald sphere, it holds the Lorentz factor.
namespace friedel::scaling {

namespace shot_parameter {
enum : int { log_scale, b_factor, turn_x, turn_y, stretch, log_domain, log_mosaic, log_bandwidth, count };
}
using ShotParameters = std::array<double, shot_parameter::count>;

/// From the width that the shot's spots showed.
inline ShotParameters first_parameters(const Shot& shot) {
  ShotParameters parameters{};
  parameters[shot_parameter::log_domain] = math::log(shot.width.angle * shot.width.knee);
  parameters[shot_parameter::log_mosaic] = math::log(shot.width.angle);
  parameters[shot_parameter::log_bandwidth] = math::log(shot.width.angle);
  return parameters;
}

/// One reflection of one shot.
struct Response {
  double inverse_d_squared;
  double offset_squared;  ///< (e / w)²
  double factor;          ///< From the whole intensity to the recorded one

  /// How the model's relative error grows on the flanks, where errors of e and w count most.
  double flank() const { return 1 + offset_squared / 2; }
};

class PartialityModel {
 public:
  PartialityModel(const Shot& shot, const Beam& beam, const ShotParameters& parameters)
      : parameters_(parameters), s0_(beam.s0()), x_(perpendicular(beam.direction)), y_(cross(beam.direction, x_)) {
    using namespace shot_parameter;
    basis_ =
        (1 + parameters[stretch]) * rotation_matrix(parameters[turn_x] * x_ + parameters[turn_y] * y_) * shot.basis;
    for (int i = 0; i < 3; ++i) variances_[i] = math::exp(2 * parameters[log_domain + i]);
    variances_.z *= math::square(beam.wavelength / 2);
    wave_number_ = length(s0_);
  }

  /// `gradient` gets that of the factor's logarithm.
  Response operator()(const Miller& hkl, ShotParameters* gradient = nullptr) const {
    using namespace shot_parameter;
    constexpr double unit_width = 5e-4;  // Keeps intensities near their counts
    const Vec3 point = basis_ * to_vec3(hkl), s1 = point + s0_;
    const double squared = dot(point, point), radius = length(s1), error = radius - wave_number_;
    const Vec3 parts{variances_.x, variances_.y * squared, variances_.z * squared * squared};
    const double per_variance = 1 / (parts.x + parts.y + parts.z), offset_squared = error * error * per_variance;
    if (gradient != nullptr) {
      const double slope = -error * per_variance / radius, widening = (offset_squared - 1) * per_variance;
      const Vec3 turn = slope * cross(point, s1);
      *gradient = {1,
                   -squared / 2,
                   dot(turn, x_),
                   dot(turn, y_),
                   slope * dot(point, s1),
                   widening * parts.x,
                   widening * parts.y,
                   widening * parts.z};
    }
    const double exponent = parameters_[log_scale] - (parameters_[b_factor] * squared + offset_squared) / 2;
    return {squared, offset_squared, unit_width * std::sqrt(per_variance) * math::exp(std::max(exponent, -60.0))};
  }

  /// With the refined orientation.
  const Mat3& basis() const { return basis_; }

 private:
  ShotParameters parameters_;
  Vec3 s0_, x_, y_, variances_;
  Mat3 basis_;
  double wave_number_;
};

}  // namespace friedel::scaling
