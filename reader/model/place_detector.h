#pragma once

#include "reader/data_set.h"
#include "reader/model/header.h"
#include "reader/model/notes.h"

namespace friedel {

/// The detector's panels in the laboratory. None if a value is lacking and `notes` lets that pass.
std::vector<Panel> place_detector(const Header& header, const HeaderOverrides& overrides, const Notes& notes);

}  // namespace friedel
