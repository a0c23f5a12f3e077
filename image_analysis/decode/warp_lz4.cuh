#pragma once

#include <cstdint>

namespace friedel {

inline constexpr unsigned warp_size = 32;

/// One warp expands one LZ4 block in shared memory. The block is first copied to the end of that memory, and expanded
/// in place: a sequence's bytes are at most 1/255 more than what they stand for, so the output of a sound block never
/// reaches what is still to be read.
class WarpLz4 {
 public:
  /// Bytes of shared memory for a block that expands to `size`.
  __host__ __device__ static constexpr std::uint32_t room_for(std::uint32_t size) {
    return (size + size / 255 + 2 + gap) / 16 * 16 + 32 + overreach;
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
      while (copy_plain_sequences()) {
      }
      const std::uint32_t token = memory_[read_++];
      if (token >= 16) {
        const std::uint32_t length = extended(token >> 4);
        if (read_ + length > end_ || written_ + length > size_) return false;
        copy_literals(read_, length);
        read_ += length;
      }
      if (read_ + 8 > end_ || written_ + 12 > size_) return read_ == end_ && written_ == size_;
      const std::uint32_t distance = memory_[read_] | memory_[read_ + 1] << 8;
      read_ += 2;
      const std::uint32_t length = extended(token & 15) + 4;
      if (read_ >= end_ || distance > written_ || written_ + length + 5 > size_ || written_ + length + gap > read_)
        return false;
      __syncwarp();
      copy_match(distance, length, period_mask(distance, length));
    }
  }

 private:
  /// Between output and input, so that no lane overwrites what another has yet to read.
  static constexpr std::uint32_t gap = 2 * warp_size;
  /// A plain sequence is read before it is known to lie within the block.
  static constexpr std::uint32_t overreach = 48;
  static constexpr std::uint32_t awkward = 16;  // No period's mask

  __device__ std::uint32_t& word(std::uint32_t at) const { return *reinterpret_cast<std::uint32_t*>(memory_ + at); }

  __device__ void fetch(const std::uint8_t* stored, std::uint32_t begin, std::uint32_t end) {
    const std::uint32_t first = begin / 16 * 16, bytes = (end + 15) / 16 * 16 - first,
                        place = room_for(size_) - overreach - bytes;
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

  __device__ void copy_literals(std::uint32_t from, std::uint32_t length) {
    std::uint32_t done = 0;
#pragma unroll 1
    do {
      if (done + lane_ < length) memory_[written_ + done + lane_] = memory_[from + done + lane_];
      __syncwarp();
    } while ((done += warp_size) < length);
    written_ += length;
  }

  /// Nearly all sequences are plain: neither length takes more than one further byte. Each lane parses one as if it
  /// began at its byte, and those that really do are then copied in turn. Returns false, with nothing done, if the
  /// next is of another kind or near the end.
  __device__ bool copy_plain_sequences() {
    const std::uint32_t token = memory_[read_ + lane_];
    const bool has_long_literals = token >= 15 << 4, has_long_match = (token & 15) == 15;
    const std::uint32_t literals = (token >> 4) + (has_long_literals ? memory_[read_ + lane_ + 1] : 0);
    const std::uint32_t first_literal = read_ + lane_ + (has_long_literals ? 2 : 1);
    const std::uint32_t tail = first_literal + literals < end_ ? first_literal + literals : end_;
    const std::uint32_t distance = memory_[tail] | memory_[tail + 1] << 8;
    const std::uint32_t length = (token & 15) + 4 + (has_long_match ? memory_[tail + 2] : 0);
    const std::uint32_t next = tail + (has_long_match ? 3 : 2);
    const bool is_plain = literals < 15 + 255 && length < 19 + 255 && tail + 8 <= end_;

    std::uint32_t starts = is_plain ? 1U << lane_ : 0;
    std::uint32_t follower = is_plain && next - read_ < warp_size ? next - read_ : lane_;
#pragma unroll
    for (int reach = 1; reach < 16; reach *= 2) {  // A sequence has three bytes or more
      starts |= from_lane(starts, follower);
      follower = from_lane(follower, follower);
    }
    starts = from_lane(starts, 0);
    const bool is_start = ((starts >> lane_) & 1) != 0;
    std::uint32_t end = is_start ? literals + length : 0;
#pragma unroll
    for (unsigned step = 1; step < warp_size; step *= 2) {
      const std::uint32_t before = __shfl_up_sync(~0U, end, step);
      if (lane_ >= step) end += before;
    }
    end += written_;
    const std::uint32_t at = end - length;
    const std::uint32_t doubtful =
        __ballot_sync(~0U, is_start && (distance > at || end + 8 > size_ || end + gap > next));
    starts &= ~doubtful & (doubtful - 1);
    __syncwarp();
    if (starts == 0) return false;

    const std::uint32_t period = period_mask(distance, length);
    unsigned owner = 0;
    for (; starts != 0; starts &= starts - 1) {
      owner = __ffs(starts) - 1;
      copy_literals(from_lane(first_literal, owner), from_lane(literals, owner));
      copy_match(from_lane(distance, owner), from_lane(length, owner), from_lane(period, owner));
    }
    read_ = from_lane(next, owner);
    return true;
  }

  __device__ static std::uint32_t from_lane(std::uint32_t value, unsigned lane) {
    return __shfl_sync(~0U, value, lane);
  }

  /// What keeps a place in a match within its first period: all bits if no step of the copy reads what it writes, and
  /// `awkward` unless the match repeats every four words.
  __device__ static std::uint32_t period_mask(std::uint32_t distance, std::uint32_t length) {
    if (distance >= length || distance >= 4 * warp_size + 4) return ~0U;
    return distance <= 16 && __popc(distance) == 1 ? distance - 1 : awkward;
  }

  __device__ void copy_match(std::uint32_t distance, std::uint32_t length, std::uint32_t period) {
    if (period != awkward) return copy_by_words(distance, length, period);
    const std::uint32_t cycle = distance > 0 ? distance : 1, advance = warp_size % cycle;
#pragma unroll 1
    for (std::uint32_t i = lane_, phase = lane_ % cycle; i < length; i += warp_size) {
      memory_[written_ + i] = distance > 0 ? memory_[written_ - distance + phase] : 0;
      phase += phase + advance >= cycle ? advance - cycle : advance;
    }
    __syncwarp();
    written_ += length;
  }

  /// The first bytes go one by one, and the last word may reach a little beyond the match.
  __device__ void copy_by_words(std::uint32_t distance, std::uint32_t length, std::uint32_t period) {
    const std::uint32_t at = written_, end = written_ += length;

    const std::uint32_t source = at - distance + (lane_ & period);
    if (lane_ < length) memory_[at + lane_] = memory_[source];
    __syncwarp();
    if (length <= warp_size) return;
    std::uint32_t begin = (at + warp_size) / 4 * 4;
    const std::uint32_t back = period == ~0U ? distance : 16 + 16 * (lane_ / 4);
#pragma unroll 1
    do {
      const std::uint32_t to = begin + 4 * lane_, from = to - back;
      if (to < end) word(to) = __funnelshift_r(word(from / 4 * 4), word((from + 3) / 4 * 4), 8 * from);
      __syncwarp();
    } while ((begin += 4 * warp_size) < end);
  }

  std::uint8_t* memory_;
  std::uint32_t size_;
  unsigned lane_;
  std::uint32_t read_ = 0, end_ = 0, written_ = 0;  // Places in the memory
};

}  // namespace friedel
