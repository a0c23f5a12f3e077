#pragma once

#include <span>
#include <vector>

#include "indexing/stills/still.h"
#include "pipeline/sweep_work.h"

namespace friedel {

/// Consecutive frames of one series of stills.
struct PartRange {
  int sweep = 0, first_frame = 0, frame_count = 0;
};

/// Of nearly equal sizes within each series.
std::vector<PartRange> split_into_parts(const DataSet& data_set, int most_frames);

/// One part on its way through both passes, which see it as a sweep of its own.
class StillPart {
 public:
  /// Finds the hits.
  StillPart(const JobContext& context, const DataSet& data_set, PartRange range);
  StillPart(const StillPart&) = delete;
  StillPart& operator=(const StillPart&) = delete;

  /// Reads the frames of the hits, which must all have crystals by now. The shots get their sweep and frame, and
  /// their `first` counts within `partials`.
  void integrate(const JobContext& context, Experiment experiment, std::optional<double> d_min,
                 std::vector<Shot>& shots, std::vector<Partial>& partials);

  SweepSpots searched;
  std::vector<Still> hits;

 private:
  PartRange range_;
  Sweep sweep_;
  SweepWork work_;
};

}  // namespace friedel
