#pragma once

#include <cstddef>
#include <span>

#include "image_analysis/decode/pixel_rules.h"

namespace friedel {

/// Applies the rules on the CPU to stored pixels, from pixel `first` on, which is a multiple of 8.
void preprocess(const PixelRules& rules, std::span<const std::byte> stored, std::size_t first,
                const FrameTarget& target);

}  // namespace friedel
