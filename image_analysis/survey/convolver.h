#pragma once

#include <cstddef>
#include <span>
#include <vector>

/// The convolutions behind a masked correlation of an image with itself turned by 180°, by FFT. Its last bits depend
/// on the processor, so the results can only shortlist.
namespace friedel::convolver {

inline constexpr int size = 512;
inline constexpr std::size_t plane = std::size_t{size} * size;
inline constexpr int inputs = 3, outputs = 4;

/// From three planes of size by size (the mask m, the image f and its square g) to four: m*m, f*m, g*m and f*f.
std::vector<float> convolve(std::span<const float> planes);

}  // namespace friedel::convolver
