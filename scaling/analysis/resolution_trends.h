#pragma once

#include "scaling/analysis/analysis.h"
#include "scaling/analysis/reflections.h"

// What the intensities show as they change with resolution.
namespace friedel::analysis {

WilsonPlot wilson_plot(const Reflections& reflections);
std::optional<AnomalousSignal> anomalous_signal(const Reflections& reflections);
std::vector<MergedIceRing> find_ice_rings(const Reflections& reflections);

}  // namespace friedel::analysis
