#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/backend.h"
#include "indexing/search/projection.h"

namespace friedel::indexing {

/// Projects points on many directions, and transforms each projection. The back ends differ in the last bits of
/// the heights: only strongest_periods, which ranks them again exactly, may use the result.
class ProjectionEngine {
 public:
  virtual ~ProjectionEngine() = default;
  /// frequency_bands peaks for each direction.
  virtual std::vector<BandPeak> run(std::span<const SearchPoint> points,
                                    std::span<const SearchDirection> directions) = 0;
};

std::unique_ptr<ProjectionEngine> make_projection_engine(const Backend& backend);
std::unique_ptr<ProjectionEngine> make_cuda_projection_engine(const Backend& backend);

struct Period {
  int direction = 0, frequency = 0;
  double height = 0;

  bool operator==(const Period&) const = default;
};

/// For each band, the `count` directions with the highest peaks, highest first. The same on every back end.
std::vector<std::vector<Period>> strongest_periods(ProjectionEngine& engine, std::span<const SearchPoint> points,
                                                   std::span<const SearchDirection> directions, int count);

}  // namespace friedel::indexing
