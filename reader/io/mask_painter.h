#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>

#include "common/pixel_mask.h"

namespace friedel {

/// Of a detector's own mask. The upper bits tag pixels that still count, such as the virtual ones between chips.
inline constexpr std::uint32_t rejecting_bits = 0xFFFF;

/// Sets a mask's bits from runs of stored values, which many threads may hand it at once.
class MaskPainter {
 public:
  MaskPainter(PixelMask& mask, int value_bytes, std::uint32_t bits)
      : mask_(mask), value_bytes_(value_bytes), bits_(bits) {}

  void paint(std::size_t first_pixel, std::span<const std::byte> values) const {
    if (value_bytes_ == 1) paint_as<std::uint8_t>(first_pixel, values);
    if (value_bytes_ == 2) paint_as<std::uint16_t>(first_pixel, values);
    if (value_bytes_ == 4) paint_as<std::uint32_t>(first_pixel, values);
    if (value_bytes_ == 8) paint_as<std::uint64_t>(first_pixel, values);
  }

 private:
  template <class T>
  void paint_as(std::size_t pixel, std::span<const std::byte> values) const {
    static constexpr T zeros[32] = {};
    while (values.size() >= sizeof(T)) {
      const std::size_t count = std::min(32 - pixel % 32, values.size() / sizeof(T));
      if (std::memcmp(values.data(), zeros, count * sizeof(T)) != 0) {
        std::uint32_t word = 0;
        for (std::size_t i = 0; i < count; ++i) {
          T value;
          std::memcpy(&value, &values[i * sizeof(T)], sizeof(T));
          word |= static_cast<std::uint32_t>((value & bits_) != 0) << i;
        }
        std::atomic_ref(mask_.words()[pixel / 32]).fetch_or(word << pixel % 32, std::memory_order_relaxed);
      }
      pixel += count;
      values = values.subspan(count * sizeof(T));
    }
  }

  PixelMask& mask_;
  int value_bytes_;
  std::uint32_t bits_;
};

}  // namespace friedel
