#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/model/cell.h"
#include "common/warning.h"

namespace gemmi {
struct Structure;
}

namespace friedel {

struct Atom {
  Vec3 position;  ///< Å, in the frame of Cell::axes()
  Mat3 b;         ///< The displacement tensor as B factors, in Å². It is positive semi-definite
  float occupancy = 1;
  int element = 6;  ///< The atomic number; 0 if unknown
  int chain = 0;    ///< Numbered from 0; negative for water
  int residue = 0;  ///< Numbered through the whole model
};

/// The content of an asymmetric unit, with all its non-crystallographic copies.
struct AtomicModel {
  std::string file;
  std::optional<Cell> cell;  ///< Empty if the file has none, or a dummy
  std::string space_group;   ///< As gemmi spells it; empty if the file names none
  std::vector<Atom> atoms;
  std::vector<std::string> labels;  ///< For each atom, such as "A/MET 12/SD"
  /// All else that the file says, for writing it again. Its atoms are in the same order.
  std::shared_ptr<const gemmi::Structure> structure;
  bool is_mmcif = false;
  Warnings warnings;
};

}  // namespace friedel
