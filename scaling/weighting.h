#pragma once

#include <vector>

#include "scaling/engine/scaling_engine.h"
#include "scaling/grouping.h"
#include "scaling/statistics.h"

namespace friedel::scaling {

/// What the weights and the outlier tests rest on, besides the scales.
struct Weighting {
  /// Typical values, which stand where too few observations are repeated to say otherwise.
  static constexpr VarianceModel typical{{1, 0.05 * 0.05, 0.3 * 0.3, 0.5}};

  VarianceModel variances = typical;
  std::vector<ShellPrior> priors;
  double degrees_of_freedom = 0;  ///< That the variances were fitted to

  ErrorModel error_model() const;
};

/// Whether the data are a fair sample of intensities, so that they show Wilson's mean.
enum class Selection { strong, all };

/// One round: weighs the engine's scaled samples, then fits `weighting` to their scatter.
/// Returns the largest relative change of the variances that matter.
double refine_weighting(ScalingEngine& engine, const GroupedData& data, Selection selection, Weighting& weighting);

}  // namespace friedel::scaling
