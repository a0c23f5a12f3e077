#pragma once

#include <algorithm>

#include "common/model/still_data.h"

namespace friedel {

/// Calls `visit(hkl, point)` for the reciprocal lattice points no longer than `reach` whose excitation errors are
/// within `margin`. Each row of the lattice meets that shell in two short runs, so the rest is never looked at.
template <class Visit>
void near_ewald_sphere(const Mat3& basis, Vec3 s0, double reach, double margin, const Visit& visit) {
  const Mat3 axes = inverse(basis);
  const int most_h = static_cast<int>(reach * length(axes[0])), most_k = static_cast<int>(reach * length(axes[1]));
  const Vec3 step = basis.column(2);
  const double per_square = 1 / dot(step, step), radius = length(s0), most_l = reach * length(axes[2]);
  for (int h = -most_h; h <= most_h; ++h) {
    for (int k = -most_k; k <= most_k; ++k) {
      const Vec3 start = basis * to_vec3({h, k, 0}), from_centre = start + s0;
      const double middle = -dot(from_centre, step) * per_square;
      const double nearest = dot(from_centre, from_centre) * per_square - middle * middle;
      const double outer = math::square(radius + margin) * per_square - nearest;
      if (outer <= 0) continue;
      const double far = std::sqrt(outer);
      const double near = std::sqrt(std::max(math::square(radius - margin) * per_square - nearest, 0.0));
      for (const auto& [from, to] : {std::pair(middle - far, middle - near), std::pair(middle + near, middle + far)}) {
        for (int l = static_cast<int>(std::ceil(std::clamp(from, -most_l, most_l + 1))); l < to && l <= most_l; ++l) {
          const Vec3 point = start + l * step;
          if (dot(point, point) <= reach * reach && Miller{h, k, l} != Miller{}) visit(Miller{h, k, l}, point);
        }
      }
    }
  }
}

}  // namespace friedel
