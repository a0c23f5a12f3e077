#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "common/model/spot.h"
#include "image_analysis/azimuthal/azimuthal_integrator.h"
#include "image_analysis/decode/array_loader.h"
#include "image_analysis/spots/spot_finder.h"
#include "pipeline/azint_job.h"

namespace friedel {

/// Friedel's number for the GPU that CUDA calls `card`. Throws GpuError if there is no GPU, or UsageError.
int device_of_card(int card);

/// A caller's frames, and where they are.
struct CallerFrames {
  PixelArray pixels;
  int card = 0;  ///< CUDA's number for the GPU, if they are on one
};

/// Engines for frames that are in a caller's memory. With DeviceChoice::automatic they run where the frames are.
/// Any thread may call them; the calls take turns. When a call returns or throws, its work on the frames has ended.
class ArrayEngines {
 public:
  /// Throws GpuError if a GPU is demanded and there is none.
  ArrayEngines(Experiment experiment, const PixelMask& mask, DeviceChoice device);

  const Detector& detector() const { return experiment_.detector; }
  /// The stream on which frames on that card will be read. Their producer makes it wait for its own work.
  std::uintptr_t stream_on(int card);

  /// The first of the frames is frame `first_frame` of the scan.
  std::vector<Spot> find_spots(const CallerFrames& frames, int first_frame, const Progress& progress);

  using SumsHandler = std::function<void(int frame, std::span<const BinSums> sums)>;
  /// `table` and `passes` are the same in every call.
  void integrate(const CallerFrames& frames, const BinTable& table, AzimuthalPasses passes, const SumsHandler& handle,
                 const Progress& progress);

 private:
  struct Lane {
    Backend backend;
    std::unique_ptr<ArrayLoader> loader;
    std::unique_ptr<SpotFinder> finder;
    std::unique_ptr<AzimuthalIntegrator> integrator;
  };
  static constexpr int the_cpu = -1;

  int device_behind(int card) const;
  Lane& lane_on(int device);
  void run(const std::string& stage, const CallerFrames& frames, const Progress& progress,
           const std::function<void(Lane&, const FrameBatch&)>& task);

  Experiment experiment_;
  MaskTable mask_;
  DeviceChoice choice_;
  std::mutex mutex_;
  std::map<int, Lane> lanes_;  ///< By device
};

}  // namespace friedel
