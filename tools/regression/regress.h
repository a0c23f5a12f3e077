#pragma once

#include <string>
#include <vector>

#include "tools/regression/regression_report.h"

namespace friedel {

struct RegressOptions {
  std::string battery;
  std::string folder = "friedel-regress";  ///< For simulated sweeps, results and logs
  std::vector<std::string> only;           ///< Names of cases; empty for all
  std::vector<std::string> devices{"auto"};
  std::vector<int> workers;  ///< Empty for the default
  /// Takes each case's first run as the new record, which its other runs must equal.
  bool record = false;
};

/// Runs each case with each device and number of workers. BATTERY.json's record is BATTERY.recorded.json, with the
/// merged data in BATTERY.recorded/. It is replaced only if every run passes. Throws UsageError or FileError.
std::vector<CaseRun> run_battery(const RegressOptions& options);

}  // namespace friedel
