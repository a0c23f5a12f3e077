#pragma once

#include <cstddef>
#include <cstdint>

#include "common/cuda/device_buffer.h"
#include "image_analysis/decode/pixel_rules.h"

namespace friedel {

/// One frame's stored bytes on the GPU, and where its codes go.
struct DecodeJob {
  Encoding encoding = Encoding::missing;  ///< Or raw, bitshuffle_lz4 or byte_offset
  const std::uint8_t* stored = nullptr;
  std::uint32_t stored_size = 0;
  /// For bitshuffle, as in ChunkLayout.
  const std::uint32_t* offsets = nullptr;
  std::uint32_t block_size = 0, block_count = 0;
  FrameTarget target;
  std::uint32_t* corrupt = nullptr;  ///< Set to 1 if the bytes break their format
};

/// Jobs in device memory. Each function below queues a kernel that does those of its own encoding.
struct DecodeJobs {
  const DecodeJob* jobs = nullptr;
  unsigned count = 0;
  std::size_t pixel_count = 0;
  PixelRules rules;
};

/// A block is expanded in shared memory.
inline constexpr std::size_t largest_device_block = 32768;

void queue_bitshuffle_lz4(const cuda::Stream& stream, const DecodeJobs& batch, unsigned most_blocks,
                          unsigned largest_block);

/// What the byte-offset decoder's kernels pass on about some thousand bytes.
struct ByteOffsetTile {
  std::uint64_t exits;
  std::uint32_t pixels, difference;
};

void queue_byte_offsets(const cuda::Stream& stream, const DecodeJobs& batch, unsigned most_bytes,
                        cuda::DeviceBuffer<ByteOffsetTile>& tiles);

}  // namespace friedel
