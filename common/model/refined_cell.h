#pragma once

#include <array>

#include "common/model/cell.h"

namespace friedel {

struct RefinedCell {
  Cell cell;
  /// Of a, b, c, alpha, beta and gamma; zero for what symmetry fixes. They take the wavelength as exact.
  std::array<double, 6> uncertainties{};
};

}  // namespace friedel
