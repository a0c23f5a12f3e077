#include "reader/reflections/merged_cif.h"

#include <algorithm>
#include <gemmi/cif2mtz.hpp>
#include <gemmi/read_cif.hpp>

#include "common/errors.h"
#include "reader/io/text.h"

namespace friedel::reflections {
namespace {

/// Only measurements. The status comes before the numbered flags, since it alone says which set was the test set.
const std::vector<std::string> columns{"status free_status I 0 o=1,f=0",
                                       "pdbx_r_free_flag FreeR_flag I 0",
                                       "intensity_meas IMEAN J 1",
                                       "F_squared_meas IMEAN J 1",
                                       "intensity_sigma SIGIMEAN Q 1",
                                       "F_squared_sigma SIGIMEAN Q 1",
                                       "pdbx_I_plus I(+) K 1",
                                       "pdbx_I_plus_sigma SIGI(+) M 1",
                                       "pdbx_I_minus I(-) K 1",
                                       "pdbx_I_minus_sigma SIGI(-) M 1",
                                       "F_meas_au F F 1",
                                       "F_meas F F 1",
                                       "F_meas_sigma_au SIGF Q 1",
                                       "F_meas_sigma SIGF Q 1",
                                       "pdbx_F_plus F(+) G 1",
                                       "pdbx_F_plus_sigma SIGF(+) L 1",
                                       "pdbx_F_minus F(-) G 1",
                                       "pdbx_F_minus_sigma SIGF(-) L 1",
                                       "pdbx_anom_difference DANO D 1",
                                       "pdbx_anom_difference_sigma SIGDANO Q 1"};

bool has_measurements(const gemmi::ReflnBlock& block) {
  const auto exists = [&](const char* tag) { return block.find_column_index(tag) >= 0; };
  return block.is_merged() && std::ranges::any_of(std::array{"F_meas_au", "F_meas", "pdbx_F_plus", "intensity_meas",
                                                             "F_squared_meas", "pdbx_I_plus"},
                                                  exists);
}

}  // namespace

gemmi::Mtz parse_merged_cif(std::string_view content) try {
  std::vector<gemmi::ReflnBlock> blocks =
      gemmi::as_refln_blocks(gemmi::read_cif_from_memory(content.data(), content.size(), "line").blocks);
  const auto block = std::ranges::find_if(blocks, has_measurements);
  if (block == blocks.end()) {
    throw CorruptDataError("holds no merged amplitudes or intensities. Give the data first, and then the models.");
  }
  if (block->spacegroup == nullptr || !block->cell.is_crystal())
    throw CorruptDataError("gives no cell or no known space group. Copy _cell and _symmetry from the model's file.");
  gemmi::CifToMtz converter;
  converter.spec_lines = columns;
  gemmi::Logger quiet{[](const std::string&) {}};
  return converter.auto_convert_block_to_mtz(*block, quiet, 'a');
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw CorruptDataError("is not a whole MTZ or structure-factor mmCIF file: " + text::printable(error.what()));
}

}  // namespace friedel::reflections
