#pragma once

#include <gemmi/mtz.hpp>
#include <map>
#include <string>
#include <vector>

#include "common/model/experiment.h"

namespace friedel::reflections {

struct BatchPlace {
  int sweep = 0, frame = 0;
  double start_angle = 0;  ///< As the file gives them: the step may be negative, or zero where it gives none
  double step = 0;
};

struct MtzSweeps {
  std::vector<Experiment> sweeps;
  std::map<int, BatchPlace> places;  ///< By batch number
};

/// Batches form a sweep for as long as their angles follow their numbers, and the crystal keeps its orientation.
MtzSweeps find_sweeps(const gemmi::Mtz& mtz, std::vector<std::string>& notes);

}  // namespace friedel::reflections
