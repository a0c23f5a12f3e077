#pragma once

#include <algorithm>

#include "common/model/still_data.h"

namespace friedel {

/// Calls `visit(hkl, point)` for the reciprocal lattice points no longer than `reach` whose excitation errors are
/// within `margin`. Each row of the lattice meets that shell in two short runs, so the rest is never looked at.
template <class Visit>
void near_ewald_sphere(const Mat3& basis, Vec3 s0, double reach, double margin, const Visit& visit) {
  const Mat3 axes = inverse(basis);
  // Rows along the cell's longest axis are fewest.
  const auto shorter = [&](int one, int other) { return length(axes[one]) < length(axes[other]); };
  const int along = std::max({2, 1, 0}, shorter), first = (along + 1) % 3, second = (along + 2) % 3;
  const int most_h = static_cast<int>(reach * length(axes[first])),
            most_k = static_cast<int>(reach * length(axes[second]));
  const Vec3 step = basis.column(along), first_step = basis.column(first), second_step = basis.column(second);
  const double per_square = 1 / dot(step, step), radius = length(s0), most_l = reach * length(axes[along]);
  for (int h = -most_h; h <= most_h; ++h) {
    for (int k = -most_k; k <= most_k; ++k) {
      const Vec3 start = h * first_step + k * second_step, from_centre = start + s0;
      if (dot(start, start) - math::square(dot(start, step)) * per_square > reach * reach) continue;
      const double middle = -dot(from_centre, step) * per_square;
      const double nearest = dot(from_centre, from_centre) * per_square - middle * middle;
      const double outer = math::square(radius + margin) * per_square - nearest;
      if (outer <= 0) continue;
      const double far = std::sqrt(outer);
      const double near = std::sqrt(std::max(math::square(radius - margin) * per_square - nearest, 0.0));
      for (const auto& [from, to] : {std::pair(middle - far, middle - near), std::pair(middle + near, middle + far)}) {
        for (int l = static_cast<int>(std::ceil(std::clamp(from, -most_l, most_l + 1))); l < to && l <= most_l; ++l) {
          const Vec3 point = start + l * step;
          Miller hkl;
          hkl[first] = h, hkl[second] = k, hkl[along] = l;
          if (dot(point, point) <= reach * reach && hkl != Miller{}) visit(hkl, point);
        }
      }
    }
  }
}

}  // namespace friedel
