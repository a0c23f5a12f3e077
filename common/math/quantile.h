#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace friedel {

/// The value with that share of the others below it, or 0 if there are none.
template <class T>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const std::size_t rank =
      std::min(static_cast<std::size_t>(share * static_cast<double>(values.size())), values.size() - 1);
  std::nth_element(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(rank), values.end());
  return values[rank];
}

/// The upper median, or `otherwise` where there are no values.
inline double median_of(std::vector<double> values, double otherwise = 0) {
  return values.empty() ? otherwise : quantile(std::move(values), 0.5);
}

}  // namespace friedel
