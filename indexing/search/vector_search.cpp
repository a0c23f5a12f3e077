#include "indexing/search/vector_search.h"

#include <algorithm>
#include <atomic>

#include "common/parallel.h"

namespace friedel::indexing {
namespace {

// The histogram is wider than the points, so that its frequencies sample each peak more than once.
constexpr double histogram_reaches = 2.5;
constexpr int periods_per_band = 256;
constexpr std::size_t vectors_per_band = 12;

std::atomic<long> searches_left_to_cpu = 32;

// A Fibonacci spiral, which covers the cap evenly.
std::vector<SearchDirection> directions_in(const SearchCap& cap, const PointCloud& cloud) {
  constexpr double golden_angle = 2.399963229728653, least_spread = 0.6;
  const Vec3 first = perpendicular(cap.centre), second = cross(cap.centre, first);
  const double depth = 1 - math::cos(cap.half_angle), per_length = histogram_reaches * cloud.reach();
  const auto frequency = [&](double length) { return static_cast<int>(std::min(length * per_length, 1e3)); };
  std::vector<SearchDirection> directions(direction_batch);
  for (int i = 0; i < direction_batch; ++i) {
    const double height = 1 - depth * (i + 0.5) / direction_batch;
    const math::SinCos around = math::sincos(golden_angle * i);
    const Vec3 along =
        height * cap.centre + std::sqrt(1 - height * height) * (around.cos * first + around.sin * second);
    directions[i] = {static_cast<float>(along.x), static_cast<float>(along.y), static_cast<float>(along.z),
                     frequency(std::max(cap.shortest, least_spread / cloud.spread(along))), frequency(cap.longest) + 1};
  }
  return directions;
}

bool is_listed(const std::vector<LatticeVector>& list, Vec3 vector, const PointCloud& cloud, double within) {
  return std::ranges::any_of(list, [&](const LatticeVector& other) {
    return cloud.spread(other.vector - vector) < within || cloud.spread(other.vector + vector) < within;
  });
}

}  // namespace

void VectorSearch::use_gpu_from_now_on() { searches_left_to_cpu = 0; }

std::vector<LatticeVector> VectorSearch::find(const PointCloud& cloud, const SearchCap& cap) {
  if (!(cloud.reach() > 0)) return {};
  const double width = histogram_reaches * cloud.reach();
  std::vector<SearchPoint> points;
  for (const Vec3& point : cloud.points()) {
    const Vec3 scaled = (projection_bins / width) * point;
    points.push_back({static_cast<float>(scaled.x), static_cast<float>(scaled.y), static_cast<float>(scaled.z)});
  }
  const std::vector<SearchDirection> directions = directions_in(cap, cloud);

  std::vector<std::vector<Period>> bands;
  if (searches_left_to_cpu-- > 0) {
    bands = strongest_periods(*make_projection_engine(Backend::cpu()), points, directions, periods_per_band);
  } else {
    with_cpu_fallback(Backend(backend_), "indexing", warnings_, [&](const Backend& backend) {
      if (!engine_ || backend.is_gpu() != backend_.is_gpu()) engine_ = make_projection_engine(backend);
      backend_ = backend;
      bands = strongest_periods(*engine_, points, directions, periods_per_band);
    });
  }

  std::vector<LatticeVector> peaks;
  for (const std::vector<Period>& band : bands) {
    const std::size_t full = peaks.size() + vectors_per_band;
    for (const Period& period : band) {
      const SearchDirection& along = directions[period.direction];
      const Vec3 vector = (period.frequency / width) * Vec3{along.x, along.y, along.z};
      if (peaks.size() < full && !is_listed(peaks, vector, cloud, 0.35)) peaks.push_back({vector});
    }
  }
  parallel_for(peaks.size(), [&](std::size_t i) { peaks[i] = cloud.climb(peaks[i].vector); });
  std::ranges::stable_sort(peaks, std::greater{}, &LatticeVector::order);

  std::vector<LatticeVector> distinct;
  for (const LatticeVector& peak : peaks) {
    if (cloud.spread(peak.vector) > 0.45 && !cloud.is_flat_along(peak) &&
        !is_listed(distinct, peak.vector, cloud, 0.15))
      distinct.push_back(peak);
  }
  return distinct;
}

}  // namespace friedel::indexing
