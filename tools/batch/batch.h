#pragma once

#include "pipeline/cluster/ranks.h"
#include "tools/batch/task.h"

namespace friedel::batch {

/// On every rank. On rank 0 it returns the highest exit status of the data sets.
int run_batch(const Options& options, Ranks& ranks);

}  // namespace friedel::batch
