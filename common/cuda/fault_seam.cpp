#include "common/cuda/fault_seam.h"

#include <utility>

namespace friedel::cuda {
namespace {

std::function<bool(Operation)>& injector() {
  static std::function<bool(Operation)> instance;
  return instance;
}

}  // namespace

void inject_failures(std::function<bool(Operation)> should_fail) { injector() = std::move(should_fail); }

bool injected_failure(Operation operation) { return injector() && injector()(operation); }

}  // namespace friedel::cuda
