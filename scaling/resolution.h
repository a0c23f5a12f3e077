#pragma once

#include <algorithm>

#include "common/model/cell.h"

namespace friedel::scaling {

/// 1/d² of an index.
class InverseDSquared {
 public:
  explicit InverseDSquared(const Cell& cell) : basis_(cell.reciprocal_basis()) {}
  double operator()(const Miller& hkl) const {
    const Vec3 vector = basis_ * to_vec3(hkl);
    return dot(vector, vector);
  }

 private:
  Mat3 basis_;
};

/// A closed range of 1/d².
struct ResolutionRange {
  double low = 0, high = math::infinity;

  bool contains(double inverse_d_squared) const { return inverse_d_squared >= low && inverse_d_squared <= high; }
};

/// Which of `count` equal steps from 0 to 1 holds `share`. The ends take what lies beyond them.
inline int step_of(double share, int count) {
  return share > 0 ? static_cast<int>(std::min(share * count, count - 1.0)) : 0;
}

}  // namespace friedel::scaling
