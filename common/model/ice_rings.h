#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace friedel {

/// The d spacings of the stronger powder rings of hexagonal ice.
inline constexpr std::array ice_spacings{3.897, 3.669, 3.441, 2.671, 2.249, 2.072, 1.948,
                                         1.918, 1.883, 1.721, 1.524, 1.473, 1.444, 1.372};
/// In 1/d.
inline constexpr double ice_half_width = 0.0025;

inline bool is_near_ice(double resolution) {
  return std::ranges::any_of(ice_spacings, [&](double d) { return std::fabs(resolution - 1 / d) < ice_half_width; });
}

}  // namespace friedel
