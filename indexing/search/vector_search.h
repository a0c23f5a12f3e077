#pragma once

#include <memory>
#include <vector>

#include "common/backend.h"
#include "indexing/search/point_cloud.h"
#include "indexing/search/projection_engine.h"

namespace friedel::indexing {

/// Where a search looks: directions within a cone, and lengths in Å.
struct SearchCap {
  Vec3 centre{0, 0, 1};
  double half_angle = math::pi / 2;
  double shortest = 0, longest = math::infinity;
};

/// Finds real lattice vectors by FFT. If the GPU fails, it warns and goes on with the CPU. A process makes its first
/// searches on the CPU too: they take less time than cuFFT needs to start, and few jobs make more.
class VectorSearch {
 public:
  VectorSearch(Backend backend, Warnings& warnings) : backend_(std::move(backend)), warnings_(warnings) {}

  /// For a process that has started cuFFT ahead of its work.
  static void use_gpu_from_now_on();

  /// Distinct vectors, the best ordered first. It reaches indices of about 75.
  std::vector<LatticeVector> find(const PointCloud& cloud, const SearchCap& cap = {});

 private:
  Backend backend_;
  Warnings& warnings_;
  std::unique_ptr<ProjectionEngine> engine_;
};

}  // namespace friedel::indexing
