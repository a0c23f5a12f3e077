#pragma once

#include "common/model/experiment.h"
#include "common/pixel_mask.h"
#include "reader/xds/keywords.h"

namespace friedel::xds {

/// The pixels that the file's regions and EXCLUDE_RESOLUTION_RANGE= rule out. Throws FileError.
PixelMask untrusted_pixels(const Keywords& file, const Experiment& experiment);

}  // namespace friedel::xds
