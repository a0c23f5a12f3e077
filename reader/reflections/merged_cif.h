#pragma once

#include <gemmi/mtz.hpp>
#include <string_view>

namespace friedel::reflections {

/// The first block of a structure-factor mmCIF file that holds merged measurements, as MTZ columns.
/// Throws CorruptDataError.
gemmi::Mtz parse_merged_cif(std::string_view content);

}  // namespace friedel::reflections
