#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace friedel {

/// One bit for each pixel of an image, row after row without padding. A set bit excludes the pixel.
class PixelMask {
 public:
  explicit PixelMask(std::size_t pixel_count = 0) : words_((pixel_count + 31) / 32) {}

  bool excludes(std::size_t pixel) const { return ((words_[pixel / 32] >> (pixel % 32)) & 1U) != 0; }
  void exclude(std::size_t pixel) { words_[pixel / 32] |= 1U << (pixel % 32); }
  /// `other` is for an image of the same size.
  void exclude(const PixelMask& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  }
  std::size_t excluded_count() const {
    std::size_t count = 0;
    for (const std::uint32_t word : words_) {
      if (word != 0) count += std::popcount(word);
    }
    return count;
  }
  /// Pixel i is bit i % 32 of word i / 32.
  std::vector<std::uint32_t>& words() { return words_; }
  const std::vector<std::uint32_t>& words() const { return words_; }
  bool operator==(const PixelMask&) const = default;

 private:
  std::vector<std::uint32_t> words_;
};

}  // namespace friedel
