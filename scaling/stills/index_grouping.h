#pragma once

#include <cstdint>
#include <vector>

#include "symmetry/rotations.h"

namespace friedel::scaling {

/// A whole rotation of the indices.
class Setting {
 public:
  explicit Setting(const Mat3& rotation) {
    for (int i = 0; i < 9; ++i) rows_[i / 3][i % 3] = static_cast<int>(std::rint(rotation[i / 3][i % 3]));
  }
  Miller operator()(const Miller& hkl) const {
    const auto row = [&](int i) { return rows_[i][0] * hkl[0] + rows_[i][1] * hkl[1] + rows_[i][2] * hkl[2]; };
    return {row(0), row(1), row(2)};
  }

 private:
  int rows_[3][3];
};

/// A table from the indices within a sphere to unique reflections. Its size does not grow with the observations.
class IndexGrouping {
 public:
  /// With nothing in it. Throws UsageError if the table would not fit in memory.
  IndexGrouping(const Cell& cell, double reach);
  /// With the reflections that a Laue group relates joined.
  IndexGrouping(const Cell& cell, double reach, const symmetry::Rotations& group);

  /// Twice the reflection's number, plus 1 for I(-). Negative if it is not in the table.
  int code(const Miller& hkl) const { return is_inside(hkl) ? codes_[place(hkl)] : -1; }
  void set(const Miller& hkl, int code) {
    if (is_inside(hkl)) codes_[place(hkl)] = code;
  }

  /// One index of each reflection, with the hand of its I(+).
  std::vector<Miller> indices;

 private:
  bool is_inside(const Miller& hkl) const {
    return std::abs(hkl[0]) <= largest_[0] && std::abs(hkl[1]) <= largest_[1] && std::abs(hkl[2]) <= largest_[2];
  }
  std::size_t place(const Miller& hkl) const {
    std::size_t place = 0;
    for (int i = 0; i < 3; ++i) place = place * (2 * largest_[i] + 1) + (hkl[i] + largest_[i]);
    return place;
  }

  Miller largest_{};
  std::vector<std::int32_t> codes_;
};

}  // namespace friedel::scaling
