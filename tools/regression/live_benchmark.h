#pragma once

#include "tools/regression/benchmark.h"

namespace friedel {

struct LiveBenchOptions {
  double seconds = 60;             ///< Of each run that streams
  std::vector<std::string> names;  ///< Of the runs to make; all if empty
};

/// Replays the benchmark's frames over loopback to `friedel serve` in a child process, and times what it publishes.
/// The status is 1 if a frame or its result was lost, or if an md5 is not that of `process`. Throws UsageError.
BenchResult run_live_benchmark(const BenchOptions& options, const LiveBenchOptions& live);

}  // namespace friedel
