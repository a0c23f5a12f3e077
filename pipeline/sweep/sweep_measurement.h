#pragma once

#include <vector>

#include "pipeline/sweep/kept_integration.h"
#include "pipeline/sweep/second_lattices.h"
#include "pipeline/sweep/sweep_indexing.h"

/// All that needs a sweep's frames: from them to unscaled observations.
namespace friedel {

struct IntegratedDataSet {
  UnmergedData data;  ///< Of the sweeps that were indexed
  RunReport report;
  std::vector<SweepRemains> remains;    ///< For each sweep; of the first alone, unless the integration is kept
  std::vector<PlainMeasurement> plain;  ///< For each observation, if the integration is kept
  std::vector<SecondLattice> seconds;
};

struct MeasuredDataSet {
  IndexedDataSet found;  ///< Without its frames and surveys
  std::vector<ProfileModel> models;
  IntegratedDataSet integrated;
};

/// Throws as process_sweeps does.
MeasuredDataSet measure_sweeps(const Job& job, const DataSet& data_set, const JobOptions& options);

}  // namespace friedel
