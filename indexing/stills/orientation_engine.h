#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/backend.h"
#include "common/table.h"
#include "indexing/stills/orientation_search.h"

namespace friedel::indexing {

/// Searches many stills at once for the orientation of a known cell. The back ends agree exactly.
class OrientationEngine {
 public:
  virtual ~OrientationEngine() = default;
  /// orientations_per_task results for each task.
  virtual std::vector<Orientation> run(std::span<const OrientationTask> tasks) = 0;
};

std::unique_ptr<OrientationEngine> make_orientation_engine(const Backend& backend);
std::unique_ptr<OrientationEngine> make_cuda_orientation_engine(const Backend& backend);

/// As hemisphere_start describes it.
const Table<ShortVector>& search_directions();

/// A task that lays the first of `axes` along all directions.
struct ScaledTask {
  /// For at most most_search_points points, not all at the origin. `effort` multiplies the number of directions.
  ScaledTask(std::span<const Vec3> points, const Mat3& axes, double effort);

  /// In Å.
  Mat3 axes_of(const Orientation& orientation) const;

  OrientationTask task;
  double units_per_angstrom = 0;
};

}  // namespace friedel::indexing
