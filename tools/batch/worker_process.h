#pragma once

#include <sys/types.h>

#include <array>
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
  /// Without waiting.
  std::optional<Outcome> outcome();
  /// Where that will come from, or -1 if it has no task.
  int busy_socket() const { return began_ ? socket_ : -1; }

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

/// The workers of one rank. Each is started with its first task.
class WorkerPair {
 public:
  explicit WorkerPair(const Options& options) : workers_{WorkerProcess(options), WorkerProcess(options)} {}

  void start(const Task& task) { workers_[task.worker].start(task); }
  /// Of either. Waits that long at most, also if there is no task.
  std::optional<Outcome> outcome(std::chrono::milliseconds patience);

 private:
  std::array<WorkerProcess, workers_of_rank> workers_;
};

}  // namespace friedel::batch
