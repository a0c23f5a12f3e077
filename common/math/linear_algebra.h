#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

/// Small dense problems. Only linear_algebra.cpp includes Eigen, set up to round alike on every processor.
namespace friedel {

class SquareMatrix {
 public:
  explicit SquareMatrix(int size = 0) : size_(size), values_(static_cast<std::size_t>(size) * size) {}

  int size() const { return size_; }
  double& operator()(int row, int column) { return values_[static_cast<std::size_t>(row) * size_ + column]; }
  double operator()(int row, int column) const { return values_[static_cast<std::size_t>(row) * size_ + column]; }
  /// Row by row.
  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }

 private:
  int size_;
  std::vector<double> values_;
};

// These read the lower triangle (row >= column) of a symmetric matrix.

/// Empty unless the matrix is positive definite.
std::optional<std::vector<double>> solve_symmetric(const SquareMatrix& matrix, std::span<const double> right_side);
std::optional<SquareMatrix> invert_symmetric(const SquareMatrix& matrix);

struct EigenSystem {
  std::vector<double> values;  ///< Ascending
  SquareMatrix vectors;        ///< Row i belongs to values[i]
};
EigenSystem symmetric_eigen_system(const SquareMatrix& matrix);

}  // namespace friedel
