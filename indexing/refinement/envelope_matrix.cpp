#include "indexing/refinement/envelope_matrix.h"

#include <algorithm>
#include <cmath>

namespace friedel::indexing {

namespace {

// Four sums, so that the additions need not wait for each other.
double dot_product(const double* a, const double* b, int count) {
  double sums[4] = {};
  int i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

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
      const int first = std::max(first_[row], first_[column]);
      const double rest =
          factor(row, column) - dot_product(&factor(row, first), &factor(column, first), column - first);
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
