#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace friedel {

/// "Si", "CdTe" or "GaAs", however a header spells it. Nothing for another material.
std::optional<std::string> sensor_formula(std::string_view material);

/// The linear attenuation coefficient in 1/mm of one of those three, at a wavelength in Å.
double sensor_attenuation(std::string_view formula, double wavelength);

}  // namespace friedel
