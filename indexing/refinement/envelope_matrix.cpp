#include "indexing/refinement/envelope_matrix.h"

#include <algorithm>
#include <cmath>

namespace friedel::indexing {

EnvelopeMatrix::EnvelopeMatrix(std::vector<int> first_columns) : first_(std::move(first_columns)) {
  std::size_t stored = 0;
  for (int row = 0; row < size(); ++row) {
    stored += row - first_[row] + 1;
    diagonal_.push_back(stored - 1);
  }
  values_.resize(stored);
}

bool EnvelopeMatrix::factorise() {
  EnvelopeMatrix& factor = *this;
  for (int row = 0; row < size(); ++row) {
    for (int column = first_[row]; column <= row; ++column) {
      double rest = factor(row, column);
      for (int k = std::max(first_[row], first_[column]); k < column; ++k) rest -= factor(row, k) * factor(column, k);
      if (column == row && !(rest > 0 && std::isfinite(rest))) return false;
      factor(row, column) = column == row ? std::sqrt(rest) : rest / factor(column, column);
    }
  }
  return true;
}

std::vector<double> EnvelopeMatrix::solve(std::vector<double> right_side) const {
  const EnvelopeMatrix& factor = *this;
  for (int row = 0; row < size(); ++row) {
    for (int k = first_[row]; k < row; ++k) right_side[row] -= factor(row, k) * right_side[k];
    right_side[row] /= factor(row, row);
  }
  for (int row = size() - 1; row >= 0; --row) {
    right_side[row] /= factor(row, row);
    for (int k = first_[row]; k < row; ++k) right_side[k] -= factor(row, k) * right_side[row];
  }
  return right_side;
}

}  // namespace friedel::indexing
