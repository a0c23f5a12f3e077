#include "indexing/stills/orientation_engine.h"

#include <algorithm>
#include <bit>

#include "common/parallel.h"

namespace friedel::indexing {
namespace {

class CpuOrientationEngine final : public OrientationEngine {
 public:
  std::vector<Orientation> run(std::span<const OrientationTask> tasks) override {
    const ShortVector* table = search_directions().values().data();
    std::vector<Orientation> orientations(tasks.size() * orientations_per_task);
    parallel_for(tasks.size(), [&](std::size_t task) {
      ScoredVector vectors[search_bands];
      const SearchBand search{&tasks[task], table, vectors};
      for (int band = 0; band < search_bands; ++band) search(band);
      const TurnCell turn{&tasks[task], table, vectors, &orientations[task * orientations_per_task]};
      for (int part = 0; part < orientations_per_task; ++part) turn(part);
    });
    return orientations;
  }
};

std::vector<ShortVector> make_directions() {
  constexpr double golden_angle = 2.399963229728653, one = 1 << 14;
  std::vector<ShortVector> table;
  const auto add = [&](double angle, double height) {
    const math::SinCos around = math::sincos(angle);
    const double radius = std::sqrt(1 - height * height);
    table.push_back(ShortVector::nearest(one * Vec3{radius * around.cos, radius * around.sin, height}));
  };
  for (int i = 0; i < most_turns; ++i) add(2 * math::pi * i / most_turns, 0);
  for (int count = fewest_directions; count <= most_directions; count *= 2) {
    for (int i = 0; i < count; ++i) add(golden_angle * i, (i + 0.5) / count);
  }
  return table;
}

int power_of_two_from(double wanted, double least, double most) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp(wanted, least, most))));
}

}  // namespace

std::unique_ptr<OrientationEngine> make_orientation_engine([[maybe_unused]] const Backend& backend) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_cuda_orientation_engine(backend);
#endif
  return std::make_unique<CpuOrientationEngine>();
}

const Table<ShortVector>& search_directions() {
  static const Table<ShortVector> table(make_directions());
  return table;
}

ScaledTask::ScaledTask(std::span<const Vec3> points, const Mat3& axes, double effort) {
  double reach = 0, squares = 0;
  for (const Vec3& point : points) {
    reach = std::max(reach, length(point));
    squares += dot(point, point);
  }
  for (const Vec3& point : points) task.points[task.count++] = ShortVector::nearest(search_reach / reach * point);
  const double longest_other = std::max(length(axes[1]), length(axes[2]));
  // Indices in the thousands are beyond the search; the limit only keeps its integers in range.
  units_per_angstrom = std::min(index_unit * reach / search_reach, 30000 / std::max(length(axes[0]), longest_other));
  const Vec3 z = unit(axes[0]), x = perpendicular(z);
  task.axes = units_per_angstrom * axes * Mat3::from_columns(x, cross(z, x), z);

  // Neighbouring trials differ by about a third in a typical point's index.
  const double typical = std::sqrt(squares / task.count);
  task.directions =
      power_of_two_from(effort * 40 * math::square(length(axes[0]) * typical), fewest_directions, most_directions);
  task.turns = power_of_two_from(18 * longest_other * typical, 128, most_turns);
}

Mat3 ScaledTask::axes_of(const Orientation& orientation) const {
  const ShortVector* found = orientation.axes;
  return (1 / units_per_angstrom) * Mat3::from_rows(found[0].real(), found[1].real(), found[2].real());
}

}  // namespace friedel::indexing
