#pragma once

#include <optional>

#include "common/pixel_mask.h"

namespace friedel {

/// A family of detectors whose images are a grid of equal modules with gaps between them.
struct ModuleLayout {
  int module_width, module_height;
  int gap_width, gap_height;
  double pixel_size;  ///< mm
};

/// The PILATUS, EIGER or EIGER2 layout that gives an image of this size.
std::optional<ModuleLayout> layout_of_image(int width, int height);

PixelMask gap_mask(const ModuleLayout& layout, int width, int height);

}  // namespace friedel
