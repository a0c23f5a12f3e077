#pragma once

#include "common/math/vec3.h"
#include "common/model/cell.h"

/// What the reader and the writer of MTZ batch headers share.
namespace friedel::mtz_batch {

/// Places among a header's floats.
inline constexpr int cell = 0, orientation = 6, mosaicity = 21, start_angle = 36, end_angle = 37, scan_axis = 38,
                     scale = 43, angle_range = 47, first_axis = 59, ideal_source = 80, source = 83, wavelength = 86,
                     distance = 111, detector_limits = 113;

/// Busing and Levy's B, which the header's orientation multiplies: a* along x, and b* in the xy plane.
inline Mat3 reference_basis(const Cell& parameters) {
  const Mat3 basis = parameters.reciprocal_basis();
  const Vec3 x = unit(basis.column(0)), z = unit(cross(x, basis.column(1)));
  return Mat3::from_rows(x, cross(z, x), z) * basis;
}

/// From the laboratory to the Cambridge frame, which has z along the rotation axis and x nearest to the beam.
inline Mat3 to_cambridge(Vec3 rotation_axis, Vec3 beam_direction) {
  const Vec3 y = unit(cross(rotation_axis, beam_direction));
  return Mat3::from_rows(cross(y, rotation_axis), y, rotation_axis);
}

}  // namespace friedel::mtz_batch
