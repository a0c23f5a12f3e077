#pragma once

#include <optional>

#include "pipeline/process_job.h"

namespace friedel {

/// process_data_set, called by every rank. They share the frames of stills, and rank 0 does the rest. Only it writes
/// files and gets a result, which is that of one process.
std::optional<ProcessResult> process_on_ranks(const DataSet& data_set, ProcessOptions options,
                                              const Resources& resources, Ranks& ranks, StageClock& clock);

}  // namespace friedel
