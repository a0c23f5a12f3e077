#pragma once

#include "pipeline/results.h"
#include "pipeline/sweep_job.h"

namespace friedel {

struct ProcessOptions {
  SweepJobOptions job;
  OutputOptions output;
};

struct ProcessResult {
  Reduction reduction;
  RunReport report;
  WrittenResults written;
};

/// All of `friedel process` after the headers: sweeps or stills to merged intensities, and their files. Call
/// check_outputs first. Throws as process_sweeps and write_results do.
ProcessResult process_data_set(const DataSet& data_set, const ProcessOptions& options, const Resources& resources,
                               StageClock& clock);

}  // namespace friedel
