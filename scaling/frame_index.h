#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/model/experiment.h"

namespace friedel::scaling {

/// Numbers the frames of all sweeps in a row. Every sweep has at least one.
class FrameIndex {
 public:
  explicit FrameIndex(std::span<const Experiment> sweeps) {
    for (const Experiment& sweep : sweeps) starts_.push_back(starts_.back() + std::max(sweep.scan.frame_count, 1));
  }

  int size() const { return starts_.back(); }
  int sweep_count() const { return static_cast<int>(starts_.size()) - 1; }
  int first(int sweep) const { return starts_[sweep]; }
  int count(int sweep) const { return starts_[sweep + 1] - starts_[sweep]; }
  /// The nearest position within the sweep: a reflection's centre may lie outside it.
  float clamp(int sweep, float z) const { return z > 0 ? std::min(z, static_cast<float>(count(sweep))) : 0; }
  int at(int sweep, float z) const {
    return first(sweep) + std::min(static_cast<int>(clamp(sweep, z)), count(sweep) - 1);
  }

 private:
  std::vector<int> starts_{0};
};

}  // namespace friedel::scaling
