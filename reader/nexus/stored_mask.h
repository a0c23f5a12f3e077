#pragma once

#include <optional>

#include "common/pixel_mask.h"
#include "reader/model/header.h"
#include "reader/nexus/hdf5.h"

namespace friedel {

/// The pixels that one mask data set excludes by any of `bits`, which are among the lowest 32. Nothing if its shape
/// is not the image's. Throws CorruptDataError.
std::optional<PixelMask> read_mask(const hdf5::Node& data_set, int width, int height, std::uint32_t bits);

/// All the masks of an NXdetector together. Nothing if it has none that fits the header's image.
std::optional<PixelMask> read_detector_masks(const hdf5::Node& detector, Header& header);

}  // namespace friedel
