#pragma once

#include <functional>
#include <string>

/// For running as a library, inside another program.
namespace friedel {

/// From now on the process is somebody else's: its signals are left alone, and so is what it has set up in HDF5.
void declare_hosted();
bool is_hosted();

/// While it lives, it is told of each stage that its own thread begins. It may throw, which ends the job.
class StageObserver {
 public:
  explicit StageObserver(std::function<void(const std::string& stage)> observe);
  ~StageObserver();
  StageObserver(const StageObserver&) = delete;
  StageObserver& operator=(const StageObserver&) = delete;

  static void announce(const std::string& stage);

 private:
  std::function<void(const std::string&)> observe_;
  const StageObserver* outer_;
};

}  // namespace friedel
