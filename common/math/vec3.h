#pragma once

#include <cmath>

#include "common/math/elementary.h"
#include "common/portable.h"

// Eigen's fixed-size types sum in an order that depends on the instruction set; these do not.
namespace friedel {

struct Vec3 {
  double x = 0, y = 0, z = 0;

  FRIEDEL_HD constexpr double& operator[](int i) { return i == 0 ? x : i == 1 ? y : z; }
  FRIEDEL_HD constexpr double operator[](int i) const { return i == 0 ? x : i == 1 ? y : z; }
  bool operator==(const Vec3&) const = default;
};

FRIEDEL_HD constexpr Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
FRIEDEL_HD constexpr Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
FRIEDEL_HD constexpr Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
FRIEDEL_HD constexpr Vec3 operator*(double k, Vec3 a) { return {k * a.x, k * a.y, k * a.z}; }
FRIEDEL_HD constexpr Vec3 operator*(Vec3 a, double k) { return k * a; }
FRIEDEL_HD constexpr Vec3 operator/(Vec3 a, double k) { return (1 / k) * a; }
FRIEDEL_HD constexpr Vec3& operator+=(Vec3& a, Vec3 b) { return a = a + b; }
FRIEDEL_HD constexpr Vec3& operator-=(Vec3& a, Vec3 b) { return a = a - b; }
FRIEDEL_HD constexpr double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
FRIEDEL_HD constexpr Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
FRIEDEL_HD inline double length(Vec3 a) { return std::sqrt(dot(a, a)); }
FRIEDEL_HD inline Vec3 unit(Vec3 a) { return a / length(a); }
/// In radians.
FRIEDEL_HD inline double angle_between(Vec3 a, Vec3 b) { return math::atan2(length(cross(a, b)), dot(a, b)); }
/// Some unit vector at right angles to `a`.
FRIEDEL_HD inline Vec3 perpendicular(Vec3 a) {
  return unit(cross(a, std::fabs(a.x) < 0.6 * length(a) ? Vec3{1, 0, 0} : Vec3{0, 1, 0}));
}

struct Mat3 {
  Vec3 rows[3] = {};

  FRIEDEL_HD static constexpr Mat3 identity() { return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}; }
  FRIEDEL_HD static constexpr Mat3 from_rows(Vec3 a, Vec3 b, Vec3 c) { return {{a, b, c}}; }
  FRIEDEL_HD static constexpr Mat3 from_columns(Vec3 a, Vec3 b, Vec3 c) {
    return {{{a.x, b.x, c.x}, {a.y, b.y, c.y}, {a.z, b.z, c.z}}};
  }
  FRIEDEL_HD constexpr Vec3& operator[](int row) { return rows[row]; }
  FRIEDEL_HD constexpr const Vec3& operator[](int row) const { return rows[row]; }
  FRIEDEL_HD constexpr Vec3 column(int i) const { return {rows[0][i], rows[1][i], rows[2][i]}; }
  bool operator==(const Mat3&) const = default;
};

FRIEDEL_HD constexpr Vec3 operator*(const Mat3& m, Vec3 v) { return {dot(m[0], v), dot(m[1], v), dot(m[2], v)}; }
FRIEDEL_HD constexpr Vec3 operator*(Vec3 v, const Mat3& m) { return v.x * m[0] + v.y * m[1] + v.z * m[2]; }
FRIEDEL_HD constexpr Mat3 operator*(const Mat3& a, const Mat3& b) { return {{a[0] * b, a[1] * b, a[2] * b}}; }
FRIEDEL_HD constexpr Mat3 operator*(double k, const Mat3& m) { return {{k * m[0], k * m[1], k * m[2]}}; }
FRIEDEL_HD constexpr Mat3 operator+(const Mat3& a, const Mat3& b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}}; }
FRIEDEL_HD constexpr Mat3 operator-(const Mat3& a, const Mat3& b) { return {{a[0] - b[0], a[1] - b[1], a[2] - b[2]}}; }
FRIEDEL_HD constexpr Mat3 transpose(const Mat3& m) { return Mat3::from_columns(m[0], m[1], m[2]); }
FRIEDEL_HD constexpr double determinant(const Mat3& m) { return dot(m[0], cross(m[1], m[2])); }
FRIEDEL_HD constexpr Mat3 inverse(const Mat3& m) {
  return (1 / determinant(m)) * Mat3::from_columns(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
}

/// A right-handed turn of `v` about a unit axis.
FRIEDEL_HD constexpr Vec3 rotate(Vec3 v, Vec3 axis, math::SinCos angle) {
  return angle.cos * v + angle.sin * cross(axis, v) + ((1 - angle.cos) * dot(axis, v)) * axis;
}

FRIEDEL_HD inline Mat3 rotation_matrix(Vec3 unit_axis, double radians) {
  const math::SinCos angle = math::sincos(radians);
  return Mat3::from_columns(rotate({1, 0, 0}, unit_axis, angle), rotate({0, 1, 0}, unit_axis, angle),
                            rotate({0, 0, 1}, unit_axis, angle));
}

/// The turn about `vector` by its length in radians.
FRIEDEL_HD inline Mat3 rotation_matrix(Vec3 vector) {
  const double radians = length(vector);
  return radians > 0 ? rotation_matrix(vector / radians, radians) : Mat3::identity();
}

}  // namespace friedel
