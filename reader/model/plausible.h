#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "reader/model/notes.h"

namespace friedel {

/// The values that a quantity can have, and the narrower range that a change of unit must bring it into.
struct Quantity {
  std::string_view name, unit, option;
  double least, most;
  double usual_least, usual_most;
  std::array<double, 3> unit_slips;

  bool allows(double value) const { return value >= least && value < most; }
};

namespace quantity {
inline constexpr Quantity wavelength{"wavelength", "Å", "--wavelength", 0.01, 20, 0.1, 6, {1e10, 1e7, 1e-10}};
inline constexpr Quantity distance{"detector distance", "mm", "--distance", 5, 2e4, 20, 5000, {1e3, 1e-3, 1e-6}};
inline constexpr Quantity pixel_size{"pixel size", "mm", "--pixel-size", 0.002, 2, 0.01, 1, {1e3, 1e-3, 1e-6}};
inline constexpr Quantity thickness{"sensor thickness", "mm", "", 0.01, 10, 0.1, 5, {1e3, 1e-3, 1e-6}};
}  // namespace quantity

/// The value if it is possible, or else, with a warning, what it is in the unit that the writer must have meant.
std::optional<double> plausible(const Quantity& quantity, std::optional<double> stated, const Notes& notes);

/// The same, and a refusal that names the option if there is no such value.
std::optional<double> required(const Quantity& quantity, std::optional<double> stated, const Notes& notes);

}  // namespace friedel
