#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "common/math/small_fit.h"

namespace friedel {

/// One request to a fit, or a row of its sums, padded for any vector.
struct alignas(64) FitRow {
  static constexpr int most_parameters = 11, residual = most_parameters, weight = 15;

  double values[16] = {};
};

/// Adds each request's outer product, times its weight, to the lower triangle of `sums`, and to some more.
void add_outer_products(std::span<const FitRow> requests, std::span<FitRow, FitRow::residual + 1> sums);

/// Makes a SmallFit from hundreds of requests several times as fast: it adds them up in batches, with vector code.
template <int Size>
class QuickFit {
  static_assert(Size <= FitRow::most_parameters);

 public:
  void add(const typename SmallFit<Size>::Row& gradient, double residual, double weight) {
    double* values = waiting_[count_++].values;
    std::ranges::copy(gradient, values);
    values[FitRow::residual] = residual;
    values[FitRow::weight] = weight;
    if (count_ == waiting_.size()) flush();
  }

  SmallFit<Size> sums() {
    flush();
    SmallFit<Size> fit;
    for (int i = 0; i < Size; ++i) std::copy_n(sums_[i].values, i + 1, fit.matrix[i].begin());
    std::copy_n(sums_[FitRow::residual].values, Size, fit.right_side.begin());
    return fit;
  }

 private:
  void flush() {
    add_outer_products(std::span(waiting_).first(count_), sums_);
    count_ = 0;
  }

  std::array<FitRow, 32> waiting_;
  std::array<FitRow, FitRow::residual + 1> sums_;
  std::size_t count_ = 0;
};

}  // namespace friedel
