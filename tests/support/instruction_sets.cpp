#include "tests/support/instruction_sets.h"

#include "common/simd.h"
// After the choice of targets.
#include <hwy/targets.h>

namespace friedel::test {

void for_each_instruction_set(const std::function<void()>& body) {
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
}

}  // namespace friedel::test
