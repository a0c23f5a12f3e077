#include "common/cuda/fault_seam.h"

namespace friedel::cuda {
namespace {

std::function<bool(Operation)>& injector() {
  static std::function<bool(Operation)> instance;
  return instance;
}

}  // namespace

void inject_failures(std::function<bool(Operation)> should_fail) { injector() = std::move(should_fail); }

bool injected_failure(const Operation& operation) { return injector() && injector()(operation); }

Heir& heir() {
  static Heir instance;
  return instance;
}

Omission& omission() {
  static Omission instance = Omission::nothing;
  return instance;
}

}  // namespace friedel::cuda
