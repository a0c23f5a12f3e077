#pragma once

#include <span>
#include <vector>

#include "common/model/cell.h"

namespace friedel {

struct CellCluster {
  Mat3 axes;  ///< The mean of its members
  std::vector<std::size_t> members;
};

/// Groups reduced cells, whatever their settings: a cluster holds those within a strain of `radius` of its centre.
/// The largest comes first. Cells far from the first `most_clusters` are in none.
std::vector<CellCluster> cluster_cells(std::span<const Mat3> axes, double radius, std::size_t most_clusters);

}  // namespace friedel
