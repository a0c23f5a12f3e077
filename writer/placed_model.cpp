#include <gemmi/polyheur.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <gemmi/to_pdb.hpp>
#include <sstream>

#include "writer/validation_files.h"

namespace friedel {
namespace {

void place(gemmi::Atom& atom, const Atom& placed) {
  atom.pos = {placed.position.x, placed.position.y, placed.position.z};
  const auto u = [&](int i, int j) { return static_cast<float>(placed.b[i][j] / (8 * math::pi * math::pi)); };
  if (atom.aniso.nonzero()) atom.aniso = {u(0, 0), u(1, 1), u(2, 2), u(0, 1), u(0, 2), u(1, 2)};
}

/// Drops what was true only of the old crystal or the old coordinates.
void change_crystal(gemmi::Structure& structure, const MergedData& data) {
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(data.space_group);
  structure.cell = gemmi::UnitCell(data.cell.parameters());
  structure.spacegroup_hm = group.pdb_name();
  structure.setup_cell_images();
  structure.meta = {};
  structure.resolution = 0;
  structure.raw_remarks.clear();
  structure.assemblies.clear();
  structure.has_origx = false;
  structure.origx = {};
  structure.info.erase("_cell.Z_PDB");
}

}  // namespace

FileContent placed_model_file(const Validation& validation) {
  gemmi::Structure structure = *validation.model->structure;
  auto placed = validation.placed_atoms.begin();
  for (gemmi::Chain& chain : structure.models.front().chains)
    for (gemmi::Residue& residue : chain.residues)
      for (gemmi::Atom& atom : residue.atoms) place(atom, *placed++);
  change_crystal(structure, validation.data);
  gemmi::add_entity_types(structure, false);  // For the TER records
  if (!validation.model->is_mmcif) return {.head = gemmi::make_pdb_string(structure)};
  gemmi::setup_entities(structure);
  std::ostringstream text;
  gemmi::cif::write_cif_to_stream(text, gemmi::make_mmcif_document(structure));
  return {.head = std::move(text).str()};
}

}  // namespace friedel
