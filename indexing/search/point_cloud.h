#pragma once

#include <vector>

#include "common/math/vec3.h"

namespace friedel::indexing {

/// A real-space vector, and how well the points lie on the planes that it defines.
struct LatticeVector {
  Vec3 vector;
  double order = 0;   ///< The amplitude of the points' mean phase factor: 1 if all lie on planes, near 0 by chance
  double offset = 0;  ///< Of the planes from the origin, from -0.5 to 0.5 spacings. A wrong beam centre causes one
};

/// Spots in reciprocal space, in the sample's frame.
class PointCloud {
 public:
  explicit PointCloud(std::vector<Vec3> points);

  const std::vector<Vec3>& points() const { return points_; }
  /// The longest point.
  double reach() const { return reach_; }
  /// The standard deviation of the points' indices along a real-space vector.
  double spread(Vec3 vector) const { return std::sqrt(dot(vector, covariance_ * vector)); }

  /// Whether nearly all points lie on just one of the planes, so that their order says nothing about a lattice.
  bool is_flat_along(const LatticeVector& planes) const;
  LatticeVector measure(Vec3 vector) const { return climb(vector, 0); }
  /// Moves a vector towards the nearest maximum of its order.
  LatticeVector climb(Vec3 vector, int steps = 6) const;

 private:
  std::vector<Vec3> points_;
  Vec3 mean_;
  Mat3 covariance_;
  double reach_ = 0;
};

}  // namespace friedel::indexing
