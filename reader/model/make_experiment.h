#pragma once

#include "reader/data_set.h"
#include "reader/model/header.h"
#include "reader/model/notes.h"

namespace friedel {

/// The beam, detector and goniometer that a header means: checked, repaired where the repair is plain, and overridden.
/// Where `notes` lets a missing wavelength pass, it is zero; a detector that cannot be placed has no panels.
Experiment make_experiment(const Header& header, PixelType type, const HeaderOverrides& overrides, const Notes& notes);

}  // namespace friedel
