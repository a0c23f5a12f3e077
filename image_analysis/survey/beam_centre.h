#pragma once

#include <optional>

#include "image_analysis/survey/background_image.h"

namespace friedel {

/// The background's centre of symmetry, with gaps and shadows left out. There is none where the background is too
/// faint or flat, or the detector is not one flat image facing the beam. The header's centre plays no part.
std::optional<PixelPosition> find_beam_centre(const BackgroundImage& image, const Experiment& experiment);

}  // namespace friedel
