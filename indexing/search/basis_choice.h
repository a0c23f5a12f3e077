#pragma once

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

/// Reduced primitive cells, made from the vectors that a search finds. The last explains most points. A much
/// smaller one may come before it, since a large cell can be common to two crystals.
std::vector<Basis> find_bases(VectorSearch& search, const PointCloud& cloud);

}  // namespace friedel::indexing
