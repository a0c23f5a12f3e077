#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/math/linear_algebra.h"
#include "common/model/cell.h"
#include "common/model/refined_cell.h"

namespace friedel {

/// All that one crystal's spots say about its cell, whatever the other parameters of the refinement are.
struct CellMeasurement {
  Mat3 basis;  ///< Columns a*, b*, c*, averaged over the scans
  /// Of a strain of reciprocal space in the basis's frame: xx, yy, zz, yz, xz, xy.
  SquareMatrix strain_covariance;
};

/// The least-squares cell under the constraints of a space group, named as gemmi does. `change` times the indices
/// from index_and_refine gives those of the group's setting. It takes microseconds, as it reuses that refinement.
RefinedCell refine_cell(const std::vector<CellMeasurement>& cells, const Mat3& change, const std::string& space_group);

}  // namespace friedel
