#pragma once

#include <optional>
#include <vector>

#include "reader/model/notes.h"
#include "reader/series.h"

namespace friedel {

/// Frames that turn evenly, or stills.
struct Run {
  std::vector<SeriesFrame> frames;  ///< Not empty
  double step = 0;                  ///< Negative if the angle falls
};

/// Cuts frames into runs wherever their angles jump, or so many are missing that those left are separate shots.
/// Repairs the step that the header states from the angles, unless the user gave one. Throws CorruptDataError.
std::vector<Run> find_runs(const std::vector<SeriesFrame>& frames, std::optional<double> stated_step,
                           std::optional<double> given_step, const Notes& notes);

}  // namespace friedel
