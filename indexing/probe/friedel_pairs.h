#pragma once

#include <optional>

#include "indexing/probe/geometry_change.h"
#include "indexing/solution.h"

namespace friedel::indexing {

/// The beam centre and the direction of the axis, found without a lattice. Friedel mates are equally strong and
/// lie on opposite sides of the beam, and the turn from one to the other follows from their separation.
/// Empty unless one answer stands out, which takes a sweep of some degrees.
std::optional<GeometryChange> geometry_from_friedel_pairs(const SweepData& sweep);

}  // namespace friedel::indexing
