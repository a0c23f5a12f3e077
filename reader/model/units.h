#pragma once

#include <optional>
#include <string_view>

/// Units as headers spell them, in any case. Each function gives nothing for a unit of another kind.
namespace friedel::units {

/// A photon's energy in eV times its wavelength in Å.
inline constexpr double ev_angstrom = 12398.419843;

std::optional<double> millimetres_in(std::string_view unit);
std::optional<double> degrees_in(std::string_view unit);
/// From a length, or from a photon's energy.
std::optional<double> wavelength_of(double value, std::string_view unit);

}  // namespace friedel::units
