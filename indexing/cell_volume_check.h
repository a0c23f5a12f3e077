#pragma once

#include "indexing/refinement/error_model.h"

namespace friedel::indexing {

/// Shrinks the cell if a whole class of its reflections is absent, and enlarges it if spots lie at halves or thirds.
void correct_cell_volume(GeometryModel& model, const ErrorModel& errors, const Observations& observations);

}  // namespace friedel::indexing
