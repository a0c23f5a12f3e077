#pragma once

#include <cstddef>
#include <vector>

#include "common/model/unmerged_data.h"

namespace friedel::reflections {

struct Estimate {
  float value = 0, sigma = 0;

  bool exists() const;
};

/// One row of an unmerged MTZ file. MOSFLM and SCALA give a row to each frame's part of a reflection.
struct MtzRow {
  Observation seen;  ///< Without its intensity. Its `z` is from ROT, and NaN where there is none
  Estimate fitted, summed;
  int frame = 0;
  bool is_part = false;
  int part_code = 0;  ///< MPART: 100 times the number of parts, plus this one's number
};

struct WholeReflections {
  Observations observations;
  std::size_t stray_parts = 0;  ///< Rows that add up to no whole
};

/// Adds up the parts on consecutive frames. A `fraction` of 0 is unknown.
WholeReflections whole_reflections(std::vector<MtzRow> rows);

}  // namespace friedel::reflections
