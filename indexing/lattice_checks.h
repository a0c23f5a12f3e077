#pragma once

#include "indexing/observation.h"
#include "indexing/refinement/geometry_model.h"

// A wrong origin and a cell of the wrong volume both index most spots, so each needs a test of its own.
namespace friedel::indexing {

/// Refines a constant that is added to all indices. If whole numbers other than zero fit clearly better, it adds
/// them to the indices, moves the model to match, and returns true.
bool correct_origin(GeometryModel& model, Observations& indexed);

/// Shrinks the cell if a whole class of its reflections is absent, and enlarges it if spots lie at halves or thirds.
void correct_cell_volume(GeometryModel& model, const Observations& observations);

}  // namespace friedel::indexing
