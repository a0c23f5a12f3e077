#pragma once

#include <vector>

#include "common/parallel.h"
#include "scaling/merged_reflections.h"
#include "scaling/stills/scale_stills.h"
#include "scaling/stills/still_scaler.h"

namespace friedel::scaling {

/// One observation for each index that was measured, Friedel mates apart: what symmetry is determined from.
Observations merge_without_symmetry(const StillScaler& scaler);

/// From the shots' common indices to the unique reflections of the space group.
struct FinalGrouping {
  /// `means` are those of merge_without_symmetry, on the axes that `change` leads to.
  FinalGrouping(const UnmergedData& means, const Mat3& change, const StillScaler& scaler);

  GroupedData grouped;
  IndexGrouping table;
};

/// Of the shots that are `wanted`.
HostArray<MergeSums> merge_sums(const StillScaler& scaler, const FinalGrouping& grouping,
                                const std::vector<bool>& wanted);

/// Fills in the result's observations within `range`, its frames' scales and its counts of rejections, from the shots
/// that are `wanted`.
void list_observations(const StillData& data, const StillScaler& scaler, const FinalGrouping& grouping,
                       const std::vector<bool>& wanted, ResolutionRange range, const UnmergedLimits& limits,
                       Reduction& result);

}  // namespace friedel::scaling
