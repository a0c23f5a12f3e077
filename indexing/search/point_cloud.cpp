#include "indexing/search/point_cloud.h"

#include <algorithm>

namespace friedel::indexing {

namespace {

// To a part in a thousand, and without the branches of math::sincos, which random phases would defeat.
math::SinCos phase_factor(double turns) {
  const double half = math::pi * (turns - math::detail::nearest(turns)), x = half * half;
  const double sine = half * (1 - x * (1.0 / 6 - x * (1.0 / 120 - x * (1.0 / 5040))));
  const double cosine = 1 - x * (0.5 - x * (1.0 / 24 - x * (1.0 / 720 - x * (1.0 / 40320))));
  return {2 * sine * cosine, 1 - 2 * sine * sine};
}

}  // namespace

PointCloud::PointCloud(std::vector<Vec3> points) : points_(std::move(points)) {
  const double share = 1.0 / static_cast<double>(std::max<std::size_t>(points_.size(), 1));
  for (const Vec3& point : points_) {
    mean_ += share * point;
    reach_ = std::max(reach_, length(point));
  }
  // The small constant keeps the matrix invertible for points in a plane.
  covariance_ = math::square(1e-4 * reach_) * Mat3::identity();
  for (const Vec3& point : points_) {
    const Vec3 centred = point - mean_;
    for (int row = 0; row < 3; ++row) covariance_[row] += (share * centred[row]) * centred;
  }
}

bool PointCloud::is_flat_along(const LatticeVector& planes) const {
  constexpr double least_spread = 0.3, most_on_one_plane = 0.8;
  if (!(spread(planes.vector) > least_spread)) return true;
  // Stray points far out can give a wide spread to a cloud that is flat otherwise.
  int counts[64] = {}, on_planes = 0;
  for (const Vec3& point : points_) {
    const double index = dot(planes.vector, point) - planes.offset, whole = math::detail::nearest(index);
    if (!(std::fabs(index - whole) < 0.25)) continue;
    ++counts[static_cast<long long>(whole) & 63];
    ++on_planes;
  }
  return std::ranges::max(counts) > most_on_one_plane * on_planes;
}

LatticeVector PointCloud::climb(Vec3 vector, int steps) const {
  constexpr double turn = 2 * math::pi, longest_step = 0.12, settled = 0.002;
  for (int step = 0;; ++step) {
    double real = 0, imaginary = 0;
    Vec3 real_moment, imaginary_moment;
    for (const Vec3& point : points_) {
      const math::SinCos phase = phase_factor(dot(vector, point));
      real += phase.cos;
      imaginary += phase.sin;
      real_moment += phase.cos * (point - mean_);
      imaginary_moment += phase.sin * (point - mean_);
    }
    const double power = real * real + imaginary * imaginary;
    const LatticeVector here{vector, std::sqrt(power) / static_cast<double>(points_.size()),
                             math::atan2(imaginary, real) / turn};
    if (step == steps || !(power > 0)) return here;
    // Newton's step on the logarithm of the order, which is exact for a Gaussian cloud.
    const Vec3 move = inverse(covariance_) * (imaginary * real_moment - real * imaginary_moment) / (turn * power);
    const double size = spread(move);
    if (size < settled) return here;
    vector += std::min(0.8, longest_step / size) * move;
  }
}

}  // namespace friedel::indexing
