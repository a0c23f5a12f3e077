#pragma once

#include "pipeline/results.h"
#include "pipeline/stills/stills_job.h"
#include "pipeline/sweep/sweep_job.h"

namespace friedel {

class Ranks;

struct ProcessOptions {
  JobOptions job;
  OutputOptions output;
  bool ends_program = false;  ///< Then its pools are given up while the files are written, and not at the exit
  Ranks* ranks = nullptr;     ///< That help with stills: see process_on_ranks
};

/// It has stills only if the job was asked to keep its integration.
struct ProcessResult : StillsJobResult {
  WrittenResults written;
};

/// The options, and where they are silent, what an XDS.INP states.
ReductionOptions with_stated_settings(ReductionOptions options, const StatedSettings& stated);

/// All of `friedel process` after the headers: sweeps or stills to merged intensities, and their files. Call
/// check_outputs first. Throws as process_sweeps and write_results do.
ProcessResult process_data_set(const DataSet& data_set, const ProcessOptions& options, const Resources& resources,
                               StageClock& clock);

}  // namespace friedel
