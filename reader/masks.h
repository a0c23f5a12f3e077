#pragma once

#include <string>

#include "reader/series.h"

namespace friedel {

/// The series' own mask. Without one: the gaps of a known module layout and, for unsigned pixels, those that hold a
/// marker in each of a few frames. Pixels outside all panels are excluded too.
PixelMask series_mask(const Series& series, const Detector& detector);

/// Whether the first frame's values stay clear of zero, as a CCD's do and a photon counter's do not.
bool shows_pedestal(const Series& series);

/// The pixels that are not zero in an image, or in an HDF5 file's mask. Throws FileError.
PixelMask read_mask_file(const std::string& path, int width, int height);

}  // namespace friedel
