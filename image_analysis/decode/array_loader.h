#pragma once

#include <cstddef>
#include <memory>

#include "image_analysis/decode/frame_decoder.h"

namespace friedel {

/// Uncompressed frames in somebody else's memory, each of them row after row without padding.
struct PixelArray {
  const std::byte* data = nullptr;
  PixelType type = PixelType::uint16;
  int count = 0;
  std::ptrdiff_t stride = 0;  ///< Bytes from one frame to the next
  bool on_gpu = false;

  const std::byte* frame(int i) const { return data + i * stride; }
};

/// Preprocesses frames where they lie, as a decoder does those that it reads.
class ArrayLoader {
 public:
  virtual ~ArrayLoader() = default;

  /// For the engines of the same back end, until the next call. On a GPU this only queues the work, so the array
  /// must stay as it is until the stream has passed it. The CPU takes no array that is on a GPU.
  virtual FrameBatch load(const PixelArray& array, int first_frame, int count) = 0;
};

std::unique_ptr<ArrayLoader> make_array_loader(const Backend& backend, const Detector& detector, const MaskTable& mask);
std::unique_ptr<ArrayLoader> make_gpu_array_loader(const Backend& backend, const Detector& detector,
                                                   const MaskTable& mask);

}  // namespace friedel
