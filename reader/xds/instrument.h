#pragma once

#include "reader/model/header.h"
#include "reader/xds/keywords.h"

namespace friedel::xds {

/// Puts the file's beam, detector and rotation in place of the header's, and keeps what the file does not state.
/// The axis and the step go to `overrides`, unless the user set them. Throws FileError.
void take_instrument(const Keywords& file, Header& header, HeaderOverrides& overrides, const Notes& notes);

}  // namespace friedel::xds
