#pragma once

#include <string>
#include <thread>

#include "pipeline/live/ledger.h"

namespace friedel::live {

/// The thread that measures rates and free space, publishes the series' progress, and hands memory back to the
/// system once the service is idle.
class Gauges {
 public:
  Gauges(Ledger& ledger, std::string data_folder);

  /// Adds the uptime and the host's memory.
  void read(Status& status) const;

 private:
  void run(const std::stop_token& stop);
  void measure_disk();

  Ledger& ledger_;
  const std::string data_folder_;
  const double began_;
  std::jthread thread_;
};

/// Keeps the allocator from returning each frame's memory to the system, whose fresh pages would cost the receiving
/// thread more than the frame's copy does. For the whole process.
void keep_freed_memory();

}  // namespace friedel::live
