#pragma once

#include <gemmi/symmetry.hpp>

#include "common/model/cell.h"

namespace friedel::symmetry {

/// Å³ for each molecule, if the crystal is chiral and has this group's Laue symmetry.
double chiral_asymmetric_volume(const Cell& cell, const gemmi::SpaceGroup& group);

inline bool is_macromolecular(double asymmetric_volume) { return asymmetric_volume > 6000; }

/// The logarithm of how common a space group is among crystals of this size, up to a constant.
double log_prior(const gemmi::SpaceGroup& group, double asymmetric_volume);

}  // namespace friedel::symmetry
