#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scaling/merged_reflections.h"

namespace friedel::scaling {

struct ResolutionLimit {
  double inverse_d_squared = 0;
  std::string criterion;  ///< "cc_half" or "i_over_sigma"
};

/// Where CC1/2 falls to 0.3 or, without enough repeated observations, the mean I/sigma to 0.8.
/// Empty if the signal reaches the data's end, or if the data are too few to tell.
std::optional<ResolutionLimit> find_resolution_limit(const std::vector<MergedEntry>& entries);

}  // namespace friedel::scaling
