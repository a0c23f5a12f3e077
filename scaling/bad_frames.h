#pragma once

#include <span>
#include <vector>

#include "common/model/unmerged_data.h"
#include "common/warning.h"
#include "scaling/grouping.h"

namespace friedel::scaling {

/// Whether each frame is excluded, by FrameIndex.
using FrameMask = std::vector<bool>;

/// Finds the frames without diffraction, among screened observations in any setting, and flags their observations as
/// rejected, with those of the neighbours that a reflection reaches across. Warns `blank_frames`.
FrameMask exclude_blank_frames(UnmergedData& data, Warnings& warnings);

/// Does the same for frames whose strong observations mostly disagree with their equivalents after scaling, and adds
/// them to `mask`. Warns `ruined_frames`. False if there are none.
bool exclude_ruined_frames(UnmergedData& data, const GroupedData& grouped, std::span<const ScaledSample> scaled,
                           std::span<const ReflectionMeans> means, FrameMask& mask, Warnings& warnings);

}  // namespace friedel::scaling
