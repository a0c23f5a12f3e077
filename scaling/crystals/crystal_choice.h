#pragma once

#include <memory>
#include <span>
#include <vector>

#include "scaling/bad_frames.h"
#include "scaling/comparison/readings.h"
#include "scaling/crystals/crystal_comparison.h"
#include "scaling/reduce.h"

namespace friedel::scaling {

/// Which of several sweeps are merged.
class CrystalChoice {
 public:
  /// Clusters the sweeps of `whole`, which `reflections` are drawn from. It adds the frames of those that are
  /// not chosen to `excluded`, rejects their observations, and warns. Throws UsageError if there is no such cluster.
  CrystalChoice(Reduction& whole, std::span<const ReadReflection> reflections, std::optional<int> cluster,
                FrameMask& excluded);

  bool leaves_out_any() const { return leaves_out_any_; }
  /// With the cells and the statistics that go with the merged wavelengths.
  std::shared_ptr<const CrystalComparison> comparison(std::span<const Reduction> wavelengths,
                                                      ResolutionRange range) const;

 private:
  CrystalComparison found_;
  bool leaves_out_any_ = false;
  // For the statistics of the clusters that are not chosen:
  std::vector<Observations> set_aside_;  ///< Of each
  Mat3 change_of_basis_;                 ///< That led to their indices
};

}  // namespace friedel::scaling
