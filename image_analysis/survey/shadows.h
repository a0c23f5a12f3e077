#pragma once

#include "common/pixel_mask.h"
#include "image_analysis/survey/background_image.h"

namespace friedel {

struct Shadows {
  PixelMask mask;
  /// Of the valid pixels: in all shadows, and in those parts that are away from the beam stop.
  double share = 0, share_beyond_stop = 0;
};

/// Finds where the background is less than half of what the same resolution shows elsewhere, or less than three
/// quarters in a narrow band, and adds a margin.
Shadows find_shadows(const BackgroundImage& image, const Experiment& experiment);

}  // namespace friedel
