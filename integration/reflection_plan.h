#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "common/host_array.h"
#include "common/model/integration_counts.h"
#include "integration/profile/spot_shape.h"

namespace friedel {

struct PlannedReflection {
  Miller hkl{};
  float correction = 0;  ///< Zero for one that is fitted only for the sake of its neighbours
  float inverse_d = 0;
  std::uint8_t lattice = 0;  ///< Which of the crystals on its frames it is from
};

/// The reflections that cross the Ewald sphere in a few degrees, by their first frame.
struct ReflectionBlock {
  HostArray<Shoebox> boxes;
  HostArray<SplitShape> splits;  ///< For each, if the crystal is split
  std::vector<PlannedReflection> reflections;
  HostArray<ShoeboxSums> sums;
  int last_frame = -1;
  IntegrationCounts unplanned;  ///< Those that were predicted, but cannot be measured
  IntegrationCounts unplanned_of_second;
  std::mutex sums_mutex;

  /// Until complete() has returned, only this is known: no box starts before it.
  int earliest_frame = 0;
  std::function<void(ReflectionBlock&)> fill;  ///< Empty if the block was made whole
  std::once_flag filled;

  /// Any thread may call it, and the first does the work.
  void complete() {
    if (fill) std::call_once(filled, fill, *this);
  }
  const SplitShape* split(std::size_t index) const { return splits.empty() ? nullptr : &splits[index]; }
};

/// All that one sweep records, in the order of the scan.
using ReflectionPlan = std::deque<ReflectionBlock>;

/// Of a reflection in a plan.
struct Place {
  std::uint32_t block = 0, index = 0;

  bool operator==(const Place&) const = default;
};

/// For the experiment's crystal, with the other lattices as neighbours, but for its own pieces, which `model` holds.
/// With `measures_second`, the first of those is measured too, as lattice 1. Throws UsageError if there are far too
/// many. Its blocks are still to be completed, so that the first frames need not wait for the last reflections.
ReflectionPlan plan_reflections(const Experiment& experiment, std::span<const Crystal> other_lattices,
                                const ProfileModel& model, double d_min, bool measures_second = false);

/// Completes all blocks, the earliest first.
void complete(ReflectionPlan& plan);

/// One worker's view of a plan: the reflections on the frames that it has come to.
class ActiveReflections {
 public:
  explicit ActiveReflections(ReflectionPlan& plan) : plan_(plan), entered_(plan.size()) {}

  /// Frames must not go back from one call to the next.
  std::span<Shoebox> advance(int first_frame, int count);
  /// Of those boxes.
  std::span<const SplitShape> splits();
  /// Adds to the plan's sums, for the boxes of the last advance(). Other workers may do so at the same time.
  void add(std::span<const ShoeboxSums> sums);

 private:
  ReflectionPlan& plan_;
  std::vector<std::uint32_t> entered_;  // Of each block's reflections
  std::vector<Place> places_;
  std::vector<Shoebox> boxes_;
  std::vector<SplitShape> splits_;
};

}  // namespace friedel
