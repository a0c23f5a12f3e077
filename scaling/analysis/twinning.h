#pragma once

#include "scaling/analysis/analysis.h"
#include "scaling/analysis/reflections.h"

namespace friedel::analysis {

/// Empty where the strong reflections are too few.
std::optional<Twinning> test_twinning(const Reflections& reflections);

Warning twinning_warning(const Twinning& twinning, const Reflections& reflections);

}  // namespace friedel::analysis
