#pragma once

#include <cstddef>
#include <vector>

namespace friedel::indexing {

/// A symmetric matrix that stores each row from its first non-zero column to the diagonal. Cholesky's factor has
/// the same shape, so a long scan's normal equations, a band with a border, are solved in linear time.
class EnvelopeMatrix {
 public:
  explicit EnvelopeMatrix(std::vector<int> first_columns);

  int size() const { return static_cast<int>(first_.size()); }
  /// For first_columns[row] <= column <= row.
  double& operator()(int row, int column) { return values_[diagonal_[row] - (row - column)]; }
  double operator()(int row, int column) const { return values_[diagonal_[row] - (row - column)]; }

  /// Replaces the matrix by its factor. False unless it is positive definite.
  bool factorise();
  /// After factorise().
  std::vector<double> solve(std::vector<double> right_side) const;

 private:
  std::vector<int> first_;
  std::vector<std::size_t> diagonal_;
  std::vector<double> values_;
};

}  // namespace friedel::indexing
