#include "reader/reflections/common_axes.h"

#include <algorithm>
#include <gemmi/symmetry.hpp>

namespace friedel::reflections {
namespace {

constexpr double length_tolerance = 0.05, angle_tolerance = math::radians(3);

/// Its rows are primitive axes, in terms of the cell's.
Mat3 to_primitive(const std::string& space_group) {
  const gemmi::Op::Rot columns = gemmi::get_spacegroup_by_name(space_group).centred_to_primitive().rot;
  return (1.0 / gemmi::Op::DEN) * Mat3::from_columns(to_vec3(columns[0]), to_vec3(columns[1]), to_vec3(columns[2]));
}

/// The integer combinations of `axes` that are about as long as `wanted`.
std::vector<Vec3> combinations_like(const Mat3& axes, Vec3 wanted) {
  constexpr int reach = 5;
  std::vector<Vec3> found;
  for (int u = -reach; u <= reach; ++u) {
    for (int v = -reach; v <= reach; ++v) {
      for (int w = -reach; w <= reach; ++w) {
        const Vec3 combination = to_vec3({u, v, w});
        if (std::fabs(length(combination * axes) / length(wanted) - 1) < length_tolerance) found.push_back(combination);
      }
    }
  }
  return found;
}

/// The largest difference between two cells, as a share of its tolerance.
double misfit(const Mat3& axes, const Mat3& wanted) {
  double largest = 0;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const double angle = angle_between(axes[i], axes[j]) - angle_between(wanted[i], wanted[j]);
    largest = std::max({largest, std::fabs(length(axes[i]) / length(wanted[i]) - 1) / length_tolerance,
                        std::fabs(angle) / angle_tolerance});
  }
  return largest;
}

}  // namespace

std::vector<Mat3> changes_of_axes(const Setting& from, const Setting& to) {
  const Mat3 own = to_primitive(from.space_group), other = to_primitive(to.space_group);
  const Mat3 axes = own * from.cell.axes(), wanted = other * to.cell.axes();
  const std::vector<Vec3> second = combinations_like(axes, wanted[1]), third = combinations_like(axes, wanted[2]);
  std::vector<std::pair<double, Mat3>> found;
  for (const Vec3 a : combinations_like(axes, wanted[0])) {
    for (const Vec3 b : second) {
      for (const Vec3 c : third) {
        const Mat3 change = Mat3::from_rows(a, b, c);
        if (determinant(change) != 1) continue;
        const double error = misfit(change * axes, wanted);
        const bool keeps_axes = change == Mat3::identity() && error < 0.3;
        if (error < 1) found.emplace_back(keeps_axes ? -1 : error, inverse(other) * change * own);
      }
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& each) { return each.first; });
  std::vector<Mat3> changes;
  changes.reserve(found.size());
  for (const auto& [error, change] : found) changes.push_back(change);
  return changes;
}

std::optional<Miller> changed_index(const Mat3& change, const Miller& hkl) {
  const Vec3 exact = change * to_vec3(hkl);
  Miller rounded{};
  for (int i = 0; i < 3; ++i) rounded[i] = static_cast<int>(std::rint(exact[i]));
  return length(exact - to_vec3(rounded)) < 0.01 ? std::optional(rounded) : std::nullopt;
}

}  // namespace friedel::reflections
