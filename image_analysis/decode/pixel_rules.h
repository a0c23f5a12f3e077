#pragma once

#include <cstddef>
#include <cstdint>

#include "common/codec/frame_format.h"
#include "common/model/detector.h"
#include "image_analysis/frame_batch.h"

namespace friedel {

/// Preprocessing: from a stored value to a pixel code. Decoders apply it as they write, which saves a pass.
struct PixelRules {
  /// More photons than this count as an overload, which bounds every sum downstream.
  static constexpr std::int64_t most_counts = (1 << 24) - 1;

  /// Codes count photons, plus the variance of the readout: their own variance is then their mean, as a counter's is.
  PixelRules(const Detector& detector, PixelType pixel_type);
  PixelRules(const Detector& detector, PixelType pixel_type, const CodeScale& scale);

  PixelType type;
  std::int64_t lowest, highest;  ///< The stored values that are trusted
  float pedestal, codes_per_unit;
  bool keeps_values;  ///< Stored values are codes as they are
  bool has_large_counts;

  /// `bits` are the stored pixel's, extended with zeros.
  FRIEDEL_HD std::int64_t stored_value(std::uint32_t bits) const {
    if (type == PixelType::int32) return static_cast<std::int32_t>(bits);
    if (type == PixelType::int16) return static_cast<std::int16_t>(bits);
    return type == PixelType::int8 ? std::int64_t{static_cast<std::int8_t>(bits)} : std::int64_t{bits};
  }

  /// Also sets `large_counts[pixel]` where that is needed. Trusted values below the code 0 get that code.
  FRIEDEL_HD std::uint16_t code(std::uint32_t bits, bool masked, std::uint32_t* large_counts, std::size_t pixel) const {
    std::int64_t value = stored_value(bits);
    if (masked || value < lowest) return pixel_code::masked;
    if (value > highest) return pixel_code::overloaded;
    if (!keeps_values) {
      value = static_cast<std::int64_t>(std::floor((static_cast<float>(value) - pedestal) * codes_per_unit + 0.5F));
    }
    if (value < pixel_code::large) return static_cast<std::uint16_t>(value > 0 ? value : 0);
    if (!has_large_counts) return pixel_code::large;
    large_counts[pixel] = static_cast<std::uint32_t>(value);
    return pixel_code::large;
  }
};

/// The scale on which codes lose nothing that matters to an intensity.
CodeScale fine_code_scale(const Detector& detector);

/// Where one frame's codes go. `mask` has a bit for each pixel, as PixelMask does.
struct FrameTarget {
  std::uint16_t* codes = nullptr;
  std::uint32_t* large_counts = nullptr;
  const std::uint8_t* mask = nullptr;
  bool is_large = false;  ///< Too much so for a CPU's cache, so that its lines are best written without being read

  FRIEDEL_HD void store(const PixelRules& rules, std::size_t pixel, std::uint32_t bits) const {
    codes[pixel] = rules.code(bits, ((mask[pixel / 8] >> (pixel % 8)) & 1) != 0, large_counts, pixel);
  }
};

FRIEDEL_HD inline std::uint32_t little_endian(const std::uint8_t* bytes, int size) {
  std::uint32_t bits = 0;
  for (int i = 0; i < size; ++i) bits |= std::uint32_t{bytes[i]} << (8 * i);
  return bits;
}

}  // namespace friedel
