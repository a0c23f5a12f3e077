#pragma once

#include <span>
#include <vector>

#include "common/codec/codec.h"

namespace friedel {

/// The same pixels in another encoding. Throws CorruptDataError.
inline std::vector<std::byte> recode_frame(Encoding from, std::span<const std::byte> stored, int pixel_bytes,
                                           std::size_t pixel_count, Encoding to) {
  std::vector<std::byte> pixels(pixel_count * pixel_bytes);
  decode_frame(from, stored, pixel_bytes, pixels);
  return encode_frame(to, pixels, pixel_bytes);
}

}  // namespace friedel
