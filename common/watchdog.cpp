#include "common/watchdog.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

namespace friedel {

class Watchdog {
 public:
  // Never destroyed, as its thread runs until the process ends.
  static Watchdog& instance() {
    static auto* const only = new Watchdog;
    return *only;
  }

  // Ticks are counted, and no clock is read, so that the time for which a job is suspended does not count.
  void watch() {
    constexpr std::chrono::duration<double> tick(0.25);
    while (true) {
      std::this_thread::sleep_for(tick);
      const std::lock_guard lock(mutex);
      for (WatchedCall* call = newest; call != nullptr; call = call->older_) {
        if (++call->ticks_ * tick.count() > stall_limit() + 1) return give_up(stuck(*call));
      }
    }
  }

  std::mutex mutex;
  WatchedCall* newest = nullptr;
  std::list<std::string> stages;
  std::function<void(const GpuError&)> give_up;

 private:
  GpuError stuck(const WatchedCall& call) const {
    GpuError error(
        GpuError::Kind::stalled,
        fmt::format("the GPU stalled: the driver's call for {} did not end in {:g} s", call.name_, stall_limit()));
    std::string running;
    for (const std::string& stage : stages) running += (running.empty() ? "" : " or ") + stage;
    error.blame(running);
    return error;
  }
};

double stall_limit() {
  static const double limit = [] {
    const char* text = std::getenv("FRIEDEL_GPU_STALL_SECONDS");
    const double seconds = text != nullptr ? std::strtod(text, nullptr) : 0;
    return seconds > 0 ? seconds : 60;
  }();
  return limit;
}

void on_stuck_call(std::function<void(const GpuError&)> give_up) {
  Watchdog& watchdog = Watchdog::instance();
  const std::lock_guard lock(watchdog.mutex);
  if (!watchdog.give_up) std::thread([&watchdog] { watchdog.watch(); }).detach();
  watchdog.give_up = std::move(give_up);
}

WatchedCall::WatchedCall(const char* name) noexcept : name_(name) {
  const std::lock_guard lock(Watchdog::instance().mutex);
  older_ = std::exchange(Watchdog::instance().newest, this);
}

WatchedCall::~WatchedCall() {
  const std::lock_guard lock(Watchdog::instance().mutex);
  WatchedCall** link = &Watchdog::instance().newest;
  while (*link != this) link = &(*link)->older_;
  *link = older_;
}

WatchedStage::WatchedStage(const std::string& name) {
  const std::lock_guard lock(Watchdog::instance().mutex);
  entry_ = Watchdog::instance().stages.insert(Watchdog::instance().stages.end(), name);
}

WatchedStage::~WatchedStage() {
  const std::lock_guard lock(Watchdog::instance().mutex);
  Watchdog::instance().stages.erase(entry_);
}

}  // namespace friedel
