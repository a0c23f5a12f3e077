#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "common/codec/frame_format.h"

namespace friedel {

/// Takes decoded pixels, from pixel `first` of the frame on, which is a multiple of 8. Pieces come from any thread.
using PieceHandler = std::function<void(std::size_t first, std::span<const std::byte> pixels)>;

/// Decodes a frame in pieces that fit the processor's cache, where the encoding allows. Throws CorruptDataError
/// unless `stored` holds `pixel_count` pixels, and never reads outside it. `encoding` is not Encoding::missing.
void decode_pieces(Encoding encoding, std::span<const std::byte> stored, int pixel_bytes, std::size_t pixel_count,
                   const PieceHandler& handle);

/// The same into `pixels`, whose size the stored bytes must decode to.
void decode_frame(Encoding encoding, std::span<const std::byte> stored, int pixel_bytes, std::span<std::byte> pixels);

/// The inverse, as the detectors' own software would store the frame.
std::vector<std::byte> encode_frame(Encoding encoding, std::span<const std::byte> pixels, int pixel_bytes);

}  // namespace friedel
