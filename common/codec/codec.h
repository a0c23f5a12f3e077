#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "common/codec/frame_format.h"

namespace friedel {

/// Fills `pixels`, whose size the stored bytes must decode to exactly. Throws CorruptDataError otherwise, and never
/// reads or writes outside the two spans. `encoding` is not Encoding::missing.
void decode_frame(Encoding encoding, std::span<const std::byte> stored, int pixel_bytes, std::span<std::byte> pixels);

/// The inverse, as the detectors' own software would store the frame.
std::vector<std::byte> encode_frame(Encoding encoding, std::span<const std::byte> pixels, int pixel_bytes);

}  // namespace friedel
