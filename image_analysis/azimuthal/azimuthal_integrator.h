#pragma once

#include <memory>
#include <span>

#include "common/backend.h"
#include "image_analysis/azimuthal/bin_table.h"

namespace friedel {

/// What to do beyond one pass over the pixels.
struct AzimuthalPasses {
  static constexpr int clip_rounds = 5;

  bool spread = false;     ///< Sum it, for azimuthal errors
  double clip_sigmas = 0;  ///< Zero for no clipping

  bool needs_windows() const { return spread || clip_sigmas > 0; }

  /// The order of the passes, for both back ends. `count(clipping)` starts the sums afresh, and returns false if it
  /// knows that they came out as before. `measure()` centres the windows and sums the spread; `narrow()` narrows them.
  template <class Count, class Measure, class Narrow>
  void run(const Count& count, const Measure& measure, const Narrow& narrow) const {
    count(false);
    for (int round = 0; clip_sigmas > 0 && round < clip_rounds; ++round) {
      measure();
      narrow();
      if (!count(true)) break;
    }
    if (spread) measure();
  }
};

/// Sums the pixels of frames in the bins of a table.
class AzimuthalIntegrator {
 public:
  virtual ~AzimuthalIntegrator() = default;

  /// On a GPU this only queues the work. The batch must stay as it is until sums().
  virtual void integrate(const FrameBatch& batch) = 0;
  /// Of the last batch, frame after frame and bin after bin. Valid until the next integrate().
  virtual std::span<const BinSums> sums() = 0;
};

std::unique_ptr<AzimuthalIntegrator> make_azimuthal_integrator(const Backend& backend, const BinTable& table,
                                                               AzimuthalPasses passes = {});
std::unique_ptr<AzimuthalIntegrator> make_gpu_azimuthal_integrator(const Backend& backend, const BinTable& table,
                                                                   AzimuthalPasses passes);

}  // namespace friedel
