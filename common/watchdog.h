#pragma once

#include <functional>
#include <list>
#include <string>

#include "common/errors.h"

/// The limit on waiting for a GPU, and its enforcement on calls into a driver, which cannot be given one.
namespace friedel {

/// Seconds: FRIEDEL_GPU_STALL_SECONDS, or 60.
double stall_limit();

/// If a WatchedCall outlasts the limit by a second, another thread calls `give_up`, which should end the process.
/// Without this, nothing is watched.
void on_stuck_call(std::function<void(const GpuError&)> give_up);

/// Lives as long as a call that may block behind a stalled stream. `name` must outlive it.
class WatchedCall {
 public:
  explicit WatchedCall(const char* name) noexcept;
  ~WatchedCall();
  WatchedCall(const WatchedCall&) = delete;
  WatchedCall& operator=(const WatchedCall&) = delete;

 private:
  friend class Watchdog;

  const char* name_;
  int ticks_ = 0;
  WatchedCall* older_ = nullptr;
};

/// Lives as long as a stage, so that a stuck call is reported under its name.
class WatchedStage {
 public:
  explicit WatchedStage(const std::string& name);
  ~WatchedStage();
  WatchedStage(const WatchedStage&) = delete;
  WatchedStage& operator=(const WatchedStage&) = delete;

 private:
  std::list<std::string>::iterator entry_;
};

}  // namespace friedel
