#pragma once

#include "common/pixel_mask.h"
#include "image_analysis/spots/spot_sums.h"
#include "image_analysis/survey/background_image.h"

namespace friedel {

/// Finds the pixels that count far more than their neighbours throughout, and takes them out of the image.
PixelMask remove_hot_pixels(BackgroundImage& image);

/// Whether a spot is only what all frames show there: a hot pixel, part of a ring, or the edge of a shadow.
bool is_fixed_feature(const FoundSpot& found, const BackgroundImage& image, const PixelMask& hot_pixels);

}  // namespace friedel
