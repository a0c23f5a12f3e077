#pragma once

#include "common/math/small_fit.h"
#include "indexing/stills/crystal_fit.h"

// What the fit of one crystal and that of the whole experiment share. A crystal's parameters are a turn (3) and a
// strain (6) of its reciprocal lattice, in the laboratory.
namespace friedel::indexing {

inline constexpr int crystal_parameters = 9;
inline constexpr int strain_pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};

inline Mat3 strain_matrix(const double* components) {
  Mat3 strain;
  for (int i = 0; i < 6; ++i) {
    const auto [row, column] = strain_pairs[i];
    strain[row][column] = strain[column][row] = components[i];
  }
  return strain;
}

/// Of a reciprocal basis against the cell with these axes.
inline Mat3 strain_against(const Mat3& basis, const Mat3& axes) {
  const Mat3 deformation = basis * axes;
  return 0.5 * (deformation * transpose(deformation) - Mat3::identity());
}

/// How the parameters move a spot's lattice point along one of its directions; further parameters are left at zero.
/// It is taken at the spot. At the lattice point it would hold the error itself, and flatten the lattice to the sphere.
template <int Size>
std::array<double, Size> crystal_gradient(const StillPoint& seen, int direction) {
  const Vec3 point = seen.position, d = seen.directions[direction], turn = cross(point, d);
  return {turn.x,
          turn.y,
          turn.z,
          d.x * point.x,
          d.y * point.y,
          d.z * point.z,
          d.x * point.y + d.y * point.x,
          d.x * point.z + d.z * point.x,
          d.y * point.z + d.z * point.y};
}

/// A point's offset from its lattice point. It follows Student's distribution with five degrees of freedom.
struct PointError {
  PointError(const StillPoint& point, Vec3 lattice_point, const SpotScatter& scatter)
      : offset(point.directions * (point.position - lattice_point)), sigmas(point.sigmas(scatter)) {
    for (int i = 0; i < 3; ++i) chi_squared += math::square(offset[i] / sigmas[i]);
  }

  double density() const {
    return 0.0725 / (sigmas.x * sigmas.y * sigmas.z * math::square(math::square(1 + chi_squared / 5)));
  }
  double weight() const { return 8 / (5 + chi_squared); }

  Vec3 offset, sigmas;
  double chi_squared = 0;
};

/// Fits a crystal that is already close to the points, and matches them anew. Returns whether the lattice is real.
bool polish_crystal(std::span<const StillPoint> points, const StillModel& model, int rounds, StillCrystal& crystal);

}  // namespace friedel::indexing
