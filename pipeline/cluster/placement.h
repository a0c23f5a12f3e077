#pragma once

#include <string>
#include <vector>

#include "pipeline/cluster/ranks.h"
#include "pipeline/resources.h"

namespace friedel {

/// Where a launcher has put a process.
struct Placement {
  std::string host;
  std::vector<int> cores;  ///< That it may run on, in ascending order
  std::string gpus;        ///< CUDA_VISIBLE_DEVICES
};

/// For each process, its part of what it has in common with others.
std::vector<NodeShare> share_nodes(const std::vector<Placement>& placements);

/// The same for this one. All ranks call it.
NodeShare share_node(Ranks& ranks);

std::string host_name();

}  // namespace friedel
