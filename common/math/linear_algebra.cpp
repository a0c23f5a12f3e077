#include "common/math/linear_algebra.h"

// Eigen's order of summation follows the vector width and the cache sizes unless both are fixed.
#define EIGEN_DONT_VECTORIZE
#define EIGEN_NO_CPUID
#define EIGEN_DEFAULT_L1_CACHE_SIZE 32768
#define EIGEN_DEFAULT_L2_CACHE_SIZE 262144
#define EIGEN_DEFAULT_L3_CACHE_SIZE 2097152
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "common/parallel.h"

namespace friedel {
namespace {

Eigen::MatrixXd to_eigen(const SquareMatrix& matrix) {
  Eigen::MatrixXd copy(matrix.size(), matrix.size());
  for (int row = 0; row < matrix.size(); ++row) {
    for (int column = 0; column <= row; ++column) copy(row, column) = copy(column, row) = matrix(row, column);
  }
  return copy;
}

bool is_positive_definite(const Eigen::LDLT<Eigen::MatrixXd>& factors) {
  return factors.info() == Eigen::Success && (factors.vectorD().array() > 0).all();
}

}  // namespace

std::optional<std::vector<double>> solve_symmetric(const SquareMatrix& matrix, std::span<const double> right_side) {
  if (matrix.size() == 0) return std::vector<double>{};
  const Eigen::LDLT<Eigen::MatrixXd> factors(to_eigen(matrix));
  if (!is_positive_definite(factors)) return std::nullopt;
  const Eigen::VectorXd right = Eigen::Map<const Eigen::VectorXd>(right_side.data(), matrix.size());
  const Eigen::VectorXd solution = factors.solve(right);
  if (!solution.allFinite()) return std::nullopt;
  return std::vector<double>(solution.data(), solution.data() + solution.size());
}

std::optional<SquareMatrix> invert_symmetric(const SquareMatrix& matrix) {
  SquareMatrix inverse(matrix.size());
  if (matrix.size() == 0) return inverse;
  const Eigen::LDLT<Eigen::MatrixXd> factors(to_eigen(matrix));
  if (!is_positive_definite(factors)) return std::nullopt;
  parallel_blocks(matrix.size(), matrix.size() > 64 ? 8 : 64, [&](std::size_t begin, std::size_t end) {
    for (auto row = static_cast<int>(begin); row < static_cast<int>(end); ++row) {
      const Eigen::VectorXd right = Eigen::VectorXd::Unit(matrix.size(), row);
      const Eigen::VectorXd solution = factors.solve(right);
      for (int column = 0; column < matrix.size(); ++column) inverse(row, column) = solution[column];
    }
  });
  return inverse;
}

EigenSystem symmetric_eigen_system(const SquareMatrix& matrix) {
  EigenSystem system{std::vector<double>(matrix.size()), SquareMatrix(matrix.size())};
  if (matrix.size() == 0) return system;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(to_eigen(matrix));
  for (int i = 0; i < matrix.size(); ++i) {
    system.values[i] = solver.eigenvalues()[i];
    for (int j = 0; j < matrix.size(); ++j) system.vectors(i, j) = solver.eigenvectors()(j, i);
  }
  return system;
}

}  // namespace friedel
