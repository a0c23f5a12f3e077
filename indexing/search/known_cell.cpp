#include "indexing/search/known_cell.h"

#include <algorithm>

#include "common/parallel.h"

namespace friedel::indexing {
namespace {

constexpr double length_tolerance = 0.04;

// 1 on a lattice plane, falling to 0 a quarter of the way to the next.
double closeness(double index) { return std::max(0.0, 1 - 16 * math::square(index - math::detail::nearest(index))); }

Mat3 frame_around(Vec3 direction) {
  const Vec3 across = perpendicular(direction);
  return Mat3::from_rows(unit(direction), across, cross(unit(direction), across));
}

// Lays one axis along a vector that was found, and turns the cell about it.
Mat3 best_turn(const PointCloud& cloud, const Mat3& axes, int axis, Vec3 vector) {
  constexpr std::size_t most_points = 250;
  std::vector<Vec3> on_planes;
  for (const Vec3& point : cloud.points()) {
    if (on_planes.size() < most_points && closeness(dot(vector, point)) > 0.3) on_planes.push_back(point);
  }
  const Mat3 aligned =
      (length(vector) / length(axes[axis])) * axes * transpose(frame_around(axes[axis])) * frame_around(vector);
  const Vec3 others[2] = {aligned[(axis + 1) % 3], aligned[(axis + 2) % 3]};
  const double largest_index = std::max(length(others[0]), length(others[1])) * cloud.reach();
  const int steps = static_cast<int>(std::clamp(25 * largest_index, 90.0, 2000.0));

  double best_angle = 0, best_score = -1;
  for (int step = 0; step < steps; ++step) {
    const double angle = 2 * math::pi * step / steps;
    const math::SinCos turn = math::sincos(angle);
    const Vec3 first = rotate(others[0], unit(vector), turn), second = rotate(others[1], unit(vector), turn);
    double score = 0;
    for (const Vec3& point : on_planes) score += closeness(dot(first, point)) * closeness(dot(second, point));
    if (score > best_score) std::tie(best_score, best_angle) = std::pair(score, angle);
  }
  return aligned * rotation_matrix(unit(vector), -best_angle);
}

}  // namespace

std::optional<Basis> orient_cell(VectorSearch& search, const PointCloud& cloud, const Mat3& axes) {
  constexpr int vectors_per_axis = 5;
  std::vector<std::pair<int, Vec3>> starts;
  for (int axis = 0; axis < 3; ++axis) {
    const double wanted = length(axes[axis]);
    int taken = 0;
    for (const LatticeVector& found : search.find(
             cloud, {.shortest = (1 - length_tolerance) * wanted, .longest = (1 + length_tolerance) * wanted})) {
      if (std::fabs(length(found.vector) / wanted - 1) > length_tolerance || ++taken > vectors_per_axis) continue;
      starts.emplace_back(axis, found.vector);
      starts.emplace_back(axis, -found.vector);
    }
  }
  std::vector<Basis> bases(starts.size());
  parallel_for(starts.size(), [&](std::size_t i) {
    bases[i] = Basis::fitted(cloud, best_turn(cloud, axes, starts[i].first, starts[i].second));
  });
  std::erase_if(
      bases, [&](const Basis& basis) { return !(std::fabs(determinant(basis.axes) / determinant(axes) - 1) < 0.15); });
  if (bases.empty()) return std::nullopt;
  return std::ranges::max(bases, {}, &Basis::fitting);
}

}  // namespace friedel::indexing
