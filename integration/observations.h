#pragma once

#include <span>
#include <vector>

#include "common/model/unmerged_data.h"
#include "image_analysis/survey/ice_rings.h"
#include "integration/reflection_plan.h"

namespace friedel {

/// Fits the sums of a plan that all frames were added to, and appends the reflections with enough of their profile
/// on usable pixels. `d_min` is the plan's.
void append_observations(const ReflectionPlan& plan, double d_min, std::span<const IceRing> ice_rings, int sweep,
                         std::vector<Observation>& observations);

}  // namespace friedel
