#pragma once

#include <string>
#include <vector>

namespace friedel {

/// A number for each pixel, such as a flat field, without the rounding that frames get. From an image, a NumPy file or
/// an HDF5 file. Throws FileError, also if it has another size.
std::vector<float> read_pixel_values(const std::string& path, int width, int height);

}  // namespace friedel
