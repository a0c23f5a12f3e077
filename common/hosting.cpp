#include "common/hosting.h"

#include <atomic>
#include <utility>

namespace friedel {
namespace {

std::atomic<bool> hosted = false;
thread_local const StageObserver* innermost = nullptr;

}  // namespace

void declare_hosted() { hosted = true; }
bool is_hosted() { return hosted; }

StageObserver::StageObserver(std::function<void(const std::string&)> observe)
    : observe_(std::move(observe)), outer_(std::exchange(innermost, this)) {}

StageObserver::~StageObserver() { innermost = outer_; }

void StageObserver::announce(const std::string& stage) {
  if (innermost != nullptr) innermost->observe_(stage);
}

}  // namespace friedel
