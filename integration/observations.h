#pragma once

#include <span>
#include <vector>

#include "common/model/integration_counts.h"
#include "common/model/plain_measurement.h"
#include "common/model/unmerged_data.h"
#include "common/warning.h"
#include "image_analysis/frame_batch.h"
#include "image_analysis/survey/ice_rings.h"
#include "integration/overlaps/neighbours.h"
#include "integration/reflection_plan.h"

namespace friedel {

/// What a plan's sums were made with.
struct PlanContext {
  double d_min = 0;
  int frame_count = 0;
  CodeScale scale;
  std::span<const IceRing> ice_rings;
  PixelSet unused{};     ///< That no sum took in
  bool is_sweep = true;  ///< Stills differ too much for a shadow to show
  bool keeps_plain = false;
  PixelSet shaded_at_times{};
};

/// A planned reflection that was not measured.
struct LostReflection {
  float x = 0, y = 0, z = 0;
  std::int64_t IntegrationCounts::* cause = nullptr;
};

struct Measurements {
  Observations observations;            ///< In the order of the plan
  std::vector<std::uint8_t> lattices;   ///< Of each
  std::vector<PlainMeasurement> plain;  ///< Of each, if they were asked for
  std::vector<LostReflection> lost;     ///< Of any lattice, with those
  IntegrationCounts counts;
  std::int64_t with_overloads = 0;  ///< Among the observations
  std::int64_t shaded = 0;          ///< Those among the masked that a moving shadow hid
  Warnings warnings;
  /// Those of a sweep's second lattice, apart from all the above.
  Observations of_second;
  IntegrationCounts counts_of_second;
};

/// Fits the sums of a plan that all frames were added to, and gives the reflections with enough of their profile
/// on usable pixels. Counts the others by their cause.
/// Frees the plan's boxes and sums as it goes, which makes room for the observations.
Measurements fit_reflections(ReflectionPlan& plan, const PlanContext& context);

}  // namespace friedel
