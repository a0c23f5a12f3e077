#pragma once

#include <memory>

#include "pipeline/frame_workers.h"
#include "pipeline/job.h"

namespace friedel {

/// One sweep's frames, with the workers that read them.
class Frames {
 public:
  /// If they `stay`, so do the workers, and what they have put on a GPU serves the next pass.
  Frames(const Sweep& sweep, bool stay)
      : sweep_(sweep), input_(sweep.frames, sweep.experiment.detector, MaskTable(sweep.mask.words())), stay_(stay) {}

  const Sweep& sweep() const { return sweep_; }
  /// With the sweep's own mask, and the rules for finding spots.
  const DecodeInput& input() const { return input_; }
  /// This member's of the job's team.
  Share share(const Job& job) const { return job.team.share_of(sweep_.experiment.scan.frame_count); }
  bool stay_on_gpu(const Job& job) const { return job.resources.gpu_count() > 0 && stay_; }

  /// For one pass. They last as long as the pointer, or as these frames if they stay.
  std::shared_ptr<FrameWorkers> workers(const Job& job, const std::vector<bool>& wanted = {}) {
    if (kept_) return kept_;
    auto made = std::make_shared<FrameWorkers>(job.resources, input_, share(job).count, stay_on_gpu(job),
                                               share(job).first, wanted);
    if (stay_) kept_ = made;
    return made;
  }

 private:
  Sweep sweep_;
  DecodeInput input_;
  bool stay_;
  std::shared_ptr<FrameWorkers> kept_;
};

}  // namespace friedel
