#pragma once

#include <vector>

#include "indexing/lattice_finder.h"

namespace friedel::indexing {

/// Further lattices among the spots that `first` leaves unexplained. Their models start from its refined geometry,
/// and keep it.
std::vector<Solution> find_other_lattices(VectorSearch& search, const GeometryModel& first,
                                          const Observations& observations);

}  // namespace friedel::indexing
