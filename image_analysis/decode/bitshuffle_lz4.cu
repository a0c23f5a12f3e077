#include <algorithm>

#include "common/codec/chunk_layout.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/decode/decode_kernels.h"
#include "image_analysis/decode/warp_lz4.cuh"

// One warp expands one LZ4 block into shared memory, then turns its bit planes into pixel codes. It has a block
// of threads to itself, so that the compiler can see that its lanes branch alike.
namespace friedel {
namespace {

// Byte `group` of eight planes, to one byte of eight pixels.
__device__ std::uint64_t transpose_planes(const std::uint8_t* planes, std::uint32_t plane_size, std::uint32_t group) {
  std::uint64_t bits = 0;
#pragma unroll
  for (int plane = 0; plane < 8; ++plane) bits |= std::uint64_t{planes[plane * plane_size + group]} << (8 * plane);
  const auto swap = [&bits](int shift, std::uint64_t where) {
    const std::uint64_t differing = (bits ^ (bits >> shift)) & where;
    bits ^= differing ^ (differing << shift);
  };
  swap(7, 0x00AA00AA00AA00AA);
  swap(14, 0x0000CCCC0000CCCC);
  swap(28, 0x00000000F0F0F0F0);
  return bits;
}

template <int PixelBytes>
__device__ void store_group(const PixelRules& rules, const FrameTarget& target, const std::uint8_t* planes,
                            std::uint32_t plane_size, std::uint32_t group, std::size_t first) {
  std::uint64_t bytes[PixelBytes];
#pragma unroll
  for (int byte = 0; byte < PixelBytes; ++byte)
    bytes[byte] = transpose_planes(planes + 8 * byte * plane_size, plane_size, group);
  const std::uint32_t masked = target.mask[first / 8];
  std::uint32_t pairs[4];
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    std::uint32_t bits = 0;
#pragma unroll
    for (int byte = 0; byte < PixelBytes; ++byte) bits |= ((bytes[byte] >> (8 * i)) & 255) << (8 * byte);
    const std::uint32_t code = rules.code(bits, ((masked >> i) & 1) != 0, target.large_counts, first + i);
    pairs[i / 2] = i % 2 == 0 ? code : pairs[i / 2] | code << 16;
  }
  *reinterpret_cast<uint4*>(target.codes + first) = {pairs[0], pairs[1], pairs[2], pairs[3]};
}

// Byte `byte` of each of the two, extended by its sign to 16 bits.
__device__ std::uint32_t widen_pair(std::uint32_t first, std::uint32_t second, unsigned byte) {
  std::uint32_t pair = 0;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(pair) : "r"(first), "r"(second), "r"(0xC480 + 0x1111 * byte));
  return pair;
}

// Stores 32 pixels as if all were masked or below 128, which nearly all are. Returns a bit for each that is not. Two
// lanes share 64 pixels in turns of eight, so that they write whole sectors.
template <int PixelBytes>
__device__ std::uint32_t store_low_counts(const FrameTarget& target, const uint2* planes, std::uint32_t stride,
                                          std::size_t first, unsigned turn) {
  static_assert(pixel_code::masked == 0xFFFF);
  const auto own = [turn](uint2 bits) { return __byte_perm(bits.x, bits.y, 0x6420 + 0x1111 * turn); };
  const std::uint32_t masked = own(reinterpret_cast<const uint2*>(target.mask)[first / 64]);
  std::uint32_t rows[8];
#pragma unroll
  for (int plane = 0; plane < 7; ++plane) rows[plane] = own(planes[plane * stride]) | masked;
  rows[7] = masked;
  uint2 high{0, 0};
#pragma unroll
  for (int plane = 7; plane < 8 * PixelBytes; ++plane) {
    const uint2 bits = planes[plane * stride];
    high = {high.x | bits.x, high.y | bits.y};
  }
#pragma unroll
  for (int shift = 4; shift > 0; shift /= 2) {
    const std::uint32_t lower = shift == 4 ? 0x0F0F0F0F : shift == 2 ? 0x33333333 : 0x55555555;
#pragma unroll
    for (int row = 0; row < 8; ++row) {
      if ((row & shift) != 0) continue;
      const std::uint32_t one = rows[row], other = rows[row + shift];
      rows[row] = (one & lower) | (other << shift & ~lower);
      rows[row + shift] = (one >> shift & lower) | (other & ~lower);
    }
  }
#pragma unroll
  for (unsigned byte = 0; byte < 4; ++byte) {
    reinterpret_cast<uint4*>(target.codes + first)[2 * byte + turn] = {
        widen_pair(rows[0], rows[1], byte), widen_pair(rows[2], rows[3], byte), widen_pair(rows[4], rows[5], byte),
        widen_pair(rows[6], rows[7], byte)};
  }
  return own(high) & ~masked;
}

template <int PixelBytes>
__device__ void store_block(const PixelRules& rules, const FrameTarget& target, const std::uint8_t* planes,
                            std::uint32_t plane_size, std::size_t first, unsigned lane) {
  if (!rules.keeps_values || rules.lowest > 0 || rules.highest < 127 || plane_size % 8 != 0 || first % 64 != 0) {
    for (std::uint32_t group = lane; group < plane_size; group += warp_size)
      store_group<PixelBytes>(rules, target, planes, plane_size, group, first + 8 * group);
    return;
  }
  for (std::uint32_t part = lane / 2; part < plane_size / 8; part += warp_size / 2) {
    std::uint32_t others = store_low_counts<PixelBytes>(target, reinterpret_cast<const uint2*>(planes) + part,
                                                        plane_size / 8, first + 64 * part, lane % 2);
    while (others != 0) {
      const std::uint32_t byte = (__ffs(others) - 1) / 8, group = 8 * part + 2 * byte + lane % 2;
      store_group<PixelBytes>(rules, target, planes, plane_size, group, first + 8 * group);
      others &= ~(255U << (8 * byte));
    }
  }
}

template <int PixelBytes>
__global__ void __launch_bounds__(warp_size) bitshuffle_lz4_kernel(DecodeJobs batch) {
  extern __shared__ uint4 shared[];
  const DecodeJob job = batch.jobs[blockIdx.y];
  const unsigned lane = threadIdx.x, block = blockIdx.x;
  if (job.encoding != Encoding::bitshuffle_lz4) return;
  const std::size_t blocked = batch.pixel_count / 8 * 8;
  if (block == 0 && blocked + lane < batch.pixel_count) {
    const std::uint8_t* rest = job.stored + job.offsets[job.block_count];
    job.target.store(batch.rules, blocked + lane, little_endian(rest + lane * PixelBytes, PixelBytes));
  }
  if (block >= job.block_count) return;
  const std::size_t first = std::size_t{block} * (job.block_size / PixelBytes);
  const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(job.block_size, (blocked - first) * PixelBytes));
  auto* planes = reinterpret_cast<std::uint8_t*>(shared);
  if (WarpLz4(planes, size, lane)
          .expand(job.stored, job.offsets[block] + ChunkLayout::prefix_size, job.offsets[block + 1])) {
    store_block<PixelBytes>(batch.rules, job.target, planes, size / (8 * PixelBytes), first, lane);
  } else if (lane == 0) {
    atomicOr(job.corrupt, 1);
  }
}

}  // namespace

void queue_bitshuffle_lz4(const cuda::Stream& stream, const DecodeJobs& batch, unsigned most_blocks,
                          unsigned largest_block) {
  const int size = bytes_per_pixel(batch.rules.type);
  cuda::launch(stream, "the bitshuffle-LZ4 decoder",
               {{std::max(most_blocks, 1U), batch.count}, warp_size, WarpLz4::room_for(largest_block)},
               size == 1   ? bitshuffle_lz4_kernel<1>
               : size == 2 ? bitshuffle_lz4_kernel<2>
                           : bitshuffle_lz4_kernel<4>,
               batch);
}

}  // namespace friedel
