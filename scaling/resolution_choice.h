#pragma once

#include "scaling/merged_reflections.h"
#include "scaling/reduce.h"

namespace friedel::scaling {

/// The options' limits, widened by the factor `slack` on 1/d².
ResolutionRange requested_range(const ReductionOptions& options, double slack = 1);

/// Sets the resolution limit, and drops the entries beyond it. Returns the range that is kept.
ResolutionRange limit_resolution(const ReductionOptions& options, std::vector<MergedEntry>& entries, Reduction& result);

}  // namespace friedel::scaling
