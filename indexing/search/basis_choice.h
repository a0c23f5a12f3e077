#pragma once

#include <optional>
#include <vector>

#include "indexing/search/vector_search.h"

namespace friedel::indexing {

/// A lattice as a search finds it: a point has the indices axes * point - offset.
struct Basis {
  Mat3 axes;
  Vec3 offset;
  int fitting = 0;  ///< Points whose indices are all near whole numbers

  /// Fits the axes to the points, without reducing them.
  static Basis fitted(const PointCloud& cloud, const Mat3& axes);
  bool fits(Vec3 point) const;
};

/// The reduced primitive cell that explains most points, made from three of the vectors.
std::optional<Basis> choose_basis(const PointCloud& cloud, const std::vector<LatticeVector>& vectors);

/// Searches the hemisphere and, if that gives only a plane of vectors, a finer cap around the plane's normal.
std::optional<Basis> find_basis(VectorSearch& search, const PointCloud& cloud);

}  // namespace friedel::indexing
