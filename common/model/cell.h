#pragma once

#include <array>

#include "common/math/vec3.h"

namespace friedel {

/// h, k, l: the same type as gemmi's.
using Miller = std::array<int, 3>;

FRIEDEL_HD constexpr Vec3 to_vec3(const Miller& hkl) {
  return {static_cast<double>(hkl[0]), static_cast<double>(hkl[1]), static_cast<double>(hkl[2])};
}

/// Å and degrees. gemmi::UnitCell calls libm, so nothing that reaches a reflection file is computed with it.
struct Cell {
  double a = 0, b = 0, c = 0, alpha = 90, beta = 90, gamma = 90;

  /// From a matrix whose rows are the real-space axes.
  static Cell from_axes(const Mat3& axes);
  /// From a matrix whose columns are the reciprocal axes.
  static Cell from_reciprocal_basis(const Mat3& basis) { return from_axes(inverse(basis)); }

  /// Rows a, b, c, with a along x and b in the xy plane.
  Mat3 axes() const;
  /// Columns a*, b*, c* of axes(): times an index, it gives a vector of length 1/d.
  Mat3 reciprocal_basis() const { return inverse(axes()); }
  double volume() const { return determinant(axes()); }
  /// Whether any lattice has these lengths and angles.
  bool is_possible() const;
  std::array<double, 6> parameters() const { return {a, b, c, alpha, beta, gamma}; }
  bool operator==(const Cell&) const = default;
};

}  // namespace friedel
