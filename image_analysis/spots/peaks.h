#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image_analysis/spots/strong_pixel.h"

namespace friedel {

/// Groups one frame's strong pixels, which are in ascending order, and gives each the place of its group's highest.
/// Pixels that touch at an edge or a corner are one group, unless a deep valley parts them, as it does the spots of a
/// long axis.
std::vector<std::uint32_t> assign_to_peaks(std::span<const StrongPixel> pixels, std::uint32_t image_width);

}  // namespace friedel
