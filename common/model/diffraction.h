#pragma once

#include "common/math/vec3.h"

namespace friedel {

/// The two turns about an axis, in radians from -2π to 2π, that put a reciprocal vector on the Ewald sphere.
struct EwaldCrossings {
  bool exist = false;  ///< False in the blind region around the axis, and beyond the sphere's reach
  double entering = 0;
  double leaving = 0;
};

FRIEDEL_HD inline EwaldCrossings ewald_crossings(Vec3 reciprocal, Vec3 s0, Vec3 unit_axis) {
  const Vec3 along = dot(reciprocal, unit_axis) * unit_axis;
  const double with_cos = dot(s0, reciprocal - along), with_sin = dot(s0, cross(unit_axis, reciprocal));
  const double needed = -dot(reciprocal, reciprocal) / 2 - dot(s0, along);
  const double slack = with_cos * with_cos + with_sin * with_sin - needed * needed;
  if (!(slack > 0)) return {};
  const double furthest_outside = math::atan2(with_sin, with_cos), half = math::atan2(std::sqrt(slack), needed);
  return {true, furthest_outside + half, furthest_outside - half};
}

/// Kabsch's zeta: a reflection's rocking curve is 1 / |zeta| times as wide as the mosaic spread.
FRIEDEL_HD inline double zeta(Vec3 ray, Vec3 beam_direction, Vec3 unit_axis) {
  return dot(unit_axis, unit(cross(ray, beam_direction)));
}

/// One over the Lorentz factor, for unit vectors.
FRIEDEL_HD inline double inverse_lorentz(Vec3 ray, Vec3 beam_direction, Vec3 unit_axis) {
  return std::fabs(dot(unit_axis, cross(ray, beam_direction)));
}

}  // namespace friedel
