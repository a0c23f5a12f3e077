#pragma once

#include <span>
#include <vector>

#include "common/model/still.h"
#include "common/model/unmerged_data.h"
#include "integration/observations.h"

namespace friedel {

/// The reflections of some indexed stills, with the spots' shape learnt from their own spots. Still i is frame i of
/// the plan.
ReflectionPlan plan_stills(const Experiment& experiment, std::span<const Still> stills, double d_min);

/// Fills the empty lists with that plan's observations, a shot for each crystal. A shot's `first` counts within
/// `partials`.
void collect_shots(std::span<const Still> stills, const Measurements& measured, std::vector<Shot>& shots,
                   HostArray<Partial>& partials);

}  // namespace friedel
