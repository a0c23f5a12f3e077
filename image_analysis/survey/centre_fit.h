#pragma once

#include <vector>

#include "image_analysis/survey/background_image.h"

namespace friedel {

/// Improves a centre that is within a few bins, from the `usable` ones. Absorption and scatter around the stop make a
/// real background lopsided by a few per cent, which pulls its centre of symmetry by several pixels. That part is
/// smooth, so it is fitted too, and the centre follows the background's rings.
PixelPosition fit_centre(const BinnedImage& binned, const std::vector<bool>& usable, PixelPosition start);

}  // namespace friedel
