#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "common/math/elementary.h"
#include "common/parallel.h"

namespace friedel::scaling {

/// A row of sums for each bin. A row is indexed by an enum whose last name counts the others.
template <std::size_t Columns>
using Tally = std::vector<std::array<double, Columns>>;

template <std::size_t Columns>
void add_row(std::array<double, Columns>& total, const std::array<double, Columns>& row) {
  for (std::size_t column = 0; column < Columns; ++column) total[column] += row[column];
}

/// Lets `add(i, tally)` add each item below `count`, in parallel. The rounding depends on the two sizes alone.
template <std::size_t Columns, class Add>
Tally<Columns> tally(std::size_t count, std::size_t bins, const Add& add) {
  const auto parts = map_blocks(count, std::max<std::size_t>({count / 48 + 1, 1024, std::min(2 * bins, count / 16)}),
                                [&](auto begin, auto end) {
                                  Tally<Columns> part(bins);
                                  for (std::size_t i = begin; i < end; ++i) add(i, part);
                                  return part;
                                });
  Tally<Columns> total(bins);
  parallel_blocks(bins, 256, [&](std::size_t begin, std::size_t end) {
    for (const auto& part : parts) {
      for (std::size_t bin = begin; bin < end; ++bin) add_row(total[bin], part[bin]);
    }
  });
  return total;
}

/// NaN unless the denominator is positive.
inline double ratio(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : math::not_a_number;
}

}  // namespace friedel::scaling
