#pragma once

#include <optional>

#include "indexing/search/basis_choice.h"

namespace friedel::indexing {

/// The orientation in which a reduced cell explains most points. It needs fewer spots than find_basis, and
/// tolerates more strangers among them, but relies on the beam centre.
std::optional<Basis> orient_cell(VectorSearch& search, const PointCloud& cloud, const Mat3& axes);

}  // namespace friedel::indexing
