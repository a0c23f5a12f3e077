#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "tools/batch/task.h"

namespace friedel::batch {

/// Whether a WorkerProcess started this process.
bool is_worker_process();

/// A rank's worker: this program again, with the same arguments. It stays for all tasks, and is replaced only after it
/// has died, run out of time or lost its GPU.
class WorkerProcess {
 public:
  explicit WorkerProcess(const Options& options) : options_(options) {}
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  void start(const Task& task);
  /// Waits that long at most, also if there is no task.
  std::optional<Outcome> outcome(std::chrono::milliseconds patience);

 private:
  void spawn();
  bool stirs_within(std::chrono::milliseconds patience) const;
  /// Returns the status of waitpid, if the worker ends soon.
  std::optional<int> end();

  const Options& options_;
  pid_t process_ = -1;
  int socket_ = -1;
  std::optional<double> began_;  ///< While it has a task
};

}  // namespace friedel::batch
