#include "common/model/cell.h"

#include <algorithm>

namespace friedel {
namespace {

math::SinCos of_degrees(double angle) { return angle == 90 ? math::SinCos{1, 0} : math::sincos(math::radians(angle)); }

}  // namespace

Cell Cell::from_axes(const Mat3& axes) {
  const auto angle = [&](int i, int j) { return math::degrees(angle_between(axes[i], axes[j])); };
  return {length(axes[0]), length(axes[1]), length(axes[2]), angle(1, 2), angle(0, 2), angle(0, 1)};
}

Mat3 Cell::axes() const {
  const math::SinCos ab = of_degrees(gamma);
  const double x = of_degrees(beta).cos;
  const double y = (of_degrees(alpha).cos - x * ab.cos) / ab.sin;
  return Mat3::from_rows({a, 0, 0}, {b * ab.cos, b * ab.sin, 0}, c * Vec3{x, y, std::sqrt(1 - x * x - y * y)});
}

bool Cell::is_possible() const {
  const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
  return std::ranges::all_of(parameters(), is_positive) && std::max({alpha, beta, gamma}) < 180 &&
         is_positive(volume());
}

}  // namespace friedel
