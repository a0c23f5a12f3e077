#pragma once

#include "common/model/unmerged_data.h"

namespace friedel::scaling {

/// Readies observations from any source for scaling. Flags as rejected those that are no measurement, and estimates
/// the two terms of the variance where only a sigma is given.
void screen_observations(UnmergedData& data);

/// Flags as rejected the observations without signal whose background is far below that of their resolution:
/// they lie in a shadow, and would merge as zeros.
void reject_shadowed(UnmergedData& data);

}  // namespace friedel::scaling
