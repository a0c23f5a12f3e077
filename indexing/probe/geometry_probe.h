#pragma once

#include <optional>
#include <vector>

#include "indexing/indexing.h"
#include "indexing/lattice_finder.h"
#include "indexing/probe/geometry_change.h"

namespace friedel::indexing {

/// A sweep as the search starts from it.
struct SampledSweep {
  Experiment experiment;
  std::vector<Spot> sample;
  std::optional<PixelPosition> background_centre;
};

struct ProbedSolution {
  Solution solution;
  GeometryChange change;
};

enum class ProbeDepth {
  none,
  evidence,  ///< Only geometries that Friedel pairs or the background point to
  full,
};

/// Indexes sweeps as one crystal, in the geometry of their headers. If that is not convincing, it tries other
/// plausible geometries in a fixed order, and takes one only if it indexes clearly better.
std::optional<ProbedSolution> index_with_probe(VectorSearch& search, const std::vector<const SampledSweep*>& sweeps,
                                               const CellHint& hint, const IndexingOptions& options, ProbeDepth depth);

/// What the user must know about the way from a header's geometry to the refined one.
Warnings geometry_warnings(const Experiment& header, const Experiment& refined);

}  // namespace friedel::indexing
