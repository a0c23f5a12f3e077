#pragma once

#include <vector>

#include "common/model/still_data.h"
#include "scaling/reduce.h"

namespace friedel {

struct ShotResult {
  Mat3 change_of_basis;  ///< From the shot's indices to those of the result
  bool merged = false;
};

struct StillsReduction {
  Reduction reduction;
  std::vector<ShotResult> shots;
  int indexing_choices = 1;  ///< The distinct ways to index a crystal in the Laue group
};

/// The unmerged data of the result, which are held in memory, end with the frame that passes either limit.
struct UnmergedLimits {
  std::size_t observations = 20'000'000;
  int frames = 99'999;
};

/// From partials to merged intensities: the Laue group and each crystal's setting in it, scaling with post-refinement,
/// the space group, merging and analysis. Only models are checked on `backend`. Throws as reduce() does.
StillsReduction reduce_stills(const StillData& data, const ReductionOptions& options, StageClock& clock,
                              const UnmergedLimits& limits = {}, const Backend& backend = Backend::cpu());

}  // namespace friedel
