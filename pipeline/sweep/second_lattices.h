#pragma once

#include <memory>
#include <vector>

#include "pipeline/resources.h"
#include "report/run_report.h"
#include "scaling/reduce.h"

namespace friedel {

/// If the second crystal has the first one's cell, and is no piece of it: puts it on like axes, and returns true.
bool match_second_lattice(const Crystal& crystal, Crystal& second);

/// The observations of such a lattice, as a sweep of their own.
struct SecondLattice {
  Experiment experiment;
  Observations observations;
  std::vector<int> spots_on_frames;
  SweepSummary summary;  ///< Its `crystal` is that of the first lattice
  int sweep = 0;         ///< Of the first lattice, whose images show it
};

/// Scales the data, with the second lattices if those add information. They then follow the others in the report.
std::unique_ptr<ScaledSet> scale_with_second_lattices(const Resources& resources, const Backend& backend,
                                                      UnmergedData data, const std::vector<SecondLattice>& seconds,
                                                      const ReductionOptions& options, RunReport& report,
                                                      StageClock& clock);

}  // namespace friedel
