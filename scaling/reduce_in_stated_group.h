#pragma once

#include "scaling/reduce.h"

namespace friedel {

/// reduce() for data whose space group cannot be tested: it stays, on their axes. Unlike a group or a cell in the
/// options, it gives way to a model that fits.
Reduction reduce_in_stated_group(const Backend& backend, UnmergedData data, const ReductionOptions& options,
                                 StageClock& clock);

}  // namespace friedel
