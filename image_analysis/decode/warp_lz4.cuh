#pragma once

#include <cstdint>

namespace friedel {

inline constexpr unsigned warp_size = 32;

/// One warp expands one LZ4 block in shared memory. The block is first copied to the end of that memory, and expanded
/// in place: a sequence's bytes are at most 1/255 more than what they stand for, so the output of a sound block never
/// reaches what is still to be read. All lanes parse the same bytes, so the warp does not diverge.
class WarpLz4 {
 public:
  /// Bytes of shared memory for a block that expands to `size`.
  __host__ __device__ static constexpr std::uint32_t room_for(std::uint32_t size) {
    return (size + size / 255 + 2 + gap) / 16 * 16 + 32;
  }

  /// `memory` is aligned to 16 bytes.
  __device__ WarpLz4(std::uint8_t* memory, std::uint32_t size, unsigned lane)
      : memory_(memory), size_(size), lane_(lane) {}

  /// The block is from `begin` to `end` of `stored`, which is aligned and padded to 16 bytes.
  /// Refuses what liblz4 does, so that both back ends drop the same frames: the block must fill exactly `size` bytes,
  /// and its matches must keep clear of its end.
  __device__ bool expand(const std::uint8_t* stored, std::uint32_t begin, std::uint32_t end) {
    if (begin == end || end - begin > size_ + size_ / 255 + 2) return false;
    fetch(stored, begin, end);
    while (true) {
      const std::uint32_t token = memory_[read_++];
      if (token >= 16) {
        const std::uint32_t length = extended(token >> 4);
        if (read_ + length > end_ || written_ + length > size_ ) return false;
        copy_literals(length);
      }
      if (read_ + 8 > end_ || written_ + 12 > size_) return read_ == end_ && written_ == size_;
      const std::uint32_t distance = memory_[read_] | memory_[read_ + 1] << 8;
      read_ += 2;
      const std::uint32_t length = extended(token & 15) + 4;
      if (read_ >= end_ || distance > written_ || written_ + length + 5 > size_ || written_ + length + gap > read_)
        return false;
      copy_match(distance, length);
    }
  }

 private:
  /// Between output and input, so that no lane overwrites what another has yet to read.
  static constexpr std::uint32_t gap = 2 * warp_size;

  __device__ std::uint32_t& word(std::uint32_t at) const { return *reinterpret_cast<std::uint32_t*>(memory_ + at); }

  __device__ void fetch(const std::uint8_t* stored, std::uint32_t begin, std::uint32_t end) {
    const std::uint32_t first = begin / 16 * 16, bytes = (end + 15) / 16 * 16 - first, place = room_for(size_) - bytes;
    for (std::uint32_t i = 16 * lane_; i < bytes; i += 16 * warp_size)
      *reinterpret_cast<uint4*>(memory_ + place + i) = *reinterpret_cast<const uint4*>(stored + first + i);
    read_ = place + (begin - first);
    end_ = place + (end - first);
    __syncwarp();
  }

  /// A length of 15 goes on in further bytes. If those run out, it is too long for any block.
  __device__ std::uint32_t extended(std::uint32_t length) {
    if (length < 15) return length;
    for (std::uint32_t more = 255; more == 255; length += more) more = read_ < end_ ? memory_[read_++] : size_ + 256;
    return length;
  }

  __device__ void copy_literals(std::uint32_t length) {
#pragma unroll 1
    for (std::uint32_t done = 0; done < length; done += warp_size) {
      if (done + lane_ < length) memory_[written_ + done + lane_] = memory_[read_ + done + lane_];
      __syncwarp();
    }
    written_ += length;
    read_ += length;
  }

  __device__ void copy_match(std::uint32_t distance, std::uint32_t length) {
    const std::uint32_t at = written_, end = written_ += length;
    const std::uint8_t* source = memory_ + at - distance;
    const bool is_far = distance >= length || distance >= 4 * warp_size + 4;
    if (!is_far && (distance > 16 || __popc(distance) != 1)) {
      __syncwarp();
#pragma unroll 1
      for (std::uint32_t i = lane_; i < length; i += warp_size) memory_[at + i] = distance > 0 ? source[i % distance] : 0;
      __syncwarp();
      return;
    }
    if (lane_ < length) memory_[at + lane_] = source[is_far ? lane_ : lane_ & (distance - 1)];
    __syncwarp();
    if (length <= warp_size) return;
    // The rest goes by words, and the last may reach a little beyond the match.
    const std::uint32_t aligned = (at + warp_size) / 4 * 4;
    if (is_far) {
      copy_words(aligned, end, distance);
    } else {
      const std::uint32_t pattern = word(aligned - 16 + 4 * (lane_ % 4));
#pragma unroll 1
      for (std::uint32_t to = aligned + 4 * lane_; to < end; to += 4 * warp_size) word(to) = pattern;
      __syncwarp();
    }
  }

  __device__ void copy_words(std::uint32_t begin, std::uint32_t end, std::uint32_t distance) {
#pragma unroll 1
    for (; begin < end; begin += 4 * warp_size) {
      if (const std::uint32_t to = begin + 4 * lane_, from = to - distance; to < end)
        word(to) = __funnelshift_r(word(from / 4 * 4), word(from / 4 * 4 + 4), 8 * from);
      __syncwarp();
    }
  }

  std::uint8_t* memory_;
  std::uint32_t size_;
  unsigned lane_;
  std::uint32_t read_ = 0, end_ = 0, written_ = 0;  // Places in the memory
};

}  // namespace friedel
