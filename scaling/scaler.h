#pragma once

#include "scaling/bad_frames.h"
#include "scaling/grouping.h"
#include "scaling/scale_fit.h"

namespace friedel::scaling {

struct Scaling {
  GroupedData grouped;
  ScaleFit fit;
  ScaledData scaled;
};

/// Scales screened observations in `data.space_group`, from those within `range`. Gives each its scale, scaled
/// intensity and sigma, and flags outliers and the observations of ruined frames, which join `excluded`.
Scaling scale_observations(const Backend& backend, UnmergedData& data, ResolutionRange range, FrameMask& excluded,
                           Warnings& warnings);

/// Keeps the scales, and does the rest again after the axes or the point group of `data` have changed.
void remerge(const Backend& backend, UnmergedData& data, ResolutionRange range, Scaling& scaling, Warnings& warnings);

}  // namespace friedel::scaling
