#pragma once

#include <string>
#include <vector>

#include "scaling/merged_reflections.h"
#include "scaling/statistics.h"

namespace friedel::scaling {

/// The lowest and the highest 1/d² of some entries.
ResolutionRange range_of(const std::vector<MergedEntry>& entries);

/// The statistics of some entries, overall and in up to 20 shells that span them.
MergingStatistics merging_statistics(const std::vector<MergedEntry>& entries, const Cell& cell,
                                     const std::string& space_group);

}  // namespace friedel::scaling
