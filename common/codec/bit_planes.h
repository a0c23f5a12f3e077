#pragma once

#include <cstddef>
#include <cstdint>

/// Bitshuffle's transposition. `count` is a multiple of 8, and `pixel_bytes` is 1, 2, 4 or 8. Plane p, of count / 8
/// bytes, holds bit p of every pixel.
namespace friedel {

void planes_to_pixels(const std::uint8_t* planes, std::size_t count, int pixel_bytes, std::uint8_t* pixels);
void pixels_to_planes(const std::uint8_t* pixels, std::size_t count, int pixel_bytes, std::uint8_t* planes);

}  // namespace friedel
