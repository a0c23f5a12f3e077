#pragma once

#include <optional>
#include <span>

#include "indexing/indexing.h"
#include "indexing/stills/still_indexer.h"

namespace friedel {

/// The geometry and the cell with which stills are indexed.
struct Calibration {
  Experiment experiment;
  StillModel model;
  int crystals = 0;  ///< That it rests on
};

struct CalibrationResult {
  std::optional<Calibration> calibration;  ///< Empty if no hit can be indexed
  std::optional<Cell> other_cell;          ///< The reduced cell that they have, where it is not the one asked for
};

/// Finds the cell, or the centring of a given one, and the beam centre, from some of the hits; then refines them.
CalibrationResult calibrate_stills(StillIndexer& indexer, std::span<const Still> hits, const SweepSpots& searched,
                                   const IndexingOptions& options, const std::optional<StillModel>& known);

/// Refines a calibration on a few hundred of the hits, if enough of them can be indexed with it.
void refine_calibration(StillIndexer& indexer, std::span<const Still> hits, const IndexingOptions& options,
                        Calibration& calibration);

}  // namespace friedel
