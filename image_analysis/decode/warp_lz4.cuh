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
      while (copy_plain_sequence()) {
      }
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
  /// A plain sequence is read before it is known to lie within the block.
  static constexpr std::uint32_t overreach = 32;

  __device__ std::uint32_t& word(std::uint32_t at) const { return *reinterpret_cast<std::uint32_t*>(memory_ + at); }

  __device__ void fetch(const std::uint8_t* stored, std::uint32_t begin, std::uint32_t end) {
    const std::uint32_t first = begin / 16 * 16, bytes = (end + 15) / 16 * 16 - first, place = room_for(size_) - overreach - bytes;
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

  /// A warp mostly waits for its own branches and loads, so nine sequences in ten take this way, which has few of
  /// either. Returns false, with nothing done, for any other.
  __device__ bool copy_plain_sequence() {
    const std::uint32_t token = memory_[read_], literals = token >> 4, tail = read_ + 1 + literals;
    const std::uint8_t literal = memory_[read_ + 1 + lane_ % 16];
    const std::uint32_t distance = memory_[tail] | memory_[tail + 1] << 8, next_byte = memory_[tail + 2];
    const bool is_long = (token & 15) == 15;
    const std::uint32_t more = is_long ? next_byte : 0, length = (token & 15) + 4 + more, next = tail + (is_long ? 3 : 2);
    const std::uint32_t at = written_ + literals, end = at + length;
    if ((literals == 15) | (more == 255) | (tail + 8 > end_) | (distance > at) | (end + 8 > size_) | (end + gap > next) |
        !(is_far(distance, length) | divides_words(distance)))
      return false;
    if (lane_ < literals) memory_[written_ + lane_] = literal;
    __syncwarp();
    read_ = next;
    written_ = at;
    copy_by_words(distance, length);
    return true;
  }

  /// Whether no step of the copy reads what it writes.
  __device__ static bool is_far(std::uint32_t distance, std::uint32_t length) {
    return distance >= (length < 4 * warp_size + 4 ? length : 4 * warp_size + 4);
  }
  /// Whether a match that overlaps itself repeats every four words: 1, 2, 4, 8 or 16.
  __device__ static bool divides_words(std::uint32_t distance) {
    return ((0x10116U >> (distance < 31 ? distance : 31)) & 1) != 0;
  }

  __device__ void copy_match(std::uint32_t distance, std::uint32_t length) {
    __syncwarp();
    if (is_far(distance, length) || divides_words(distance)) return copy_by_words(distance, length);
    const std::uint32_t period = distance > 0 ? distance : 1, advance = warp_size % period;
#pragma unroll 1
    for (std::uint32_t i = lane_, phase = lane_ % period; i < length; i += warp_size) {
      memory_[written_ + i] = distance > 0 ? memory_[written_ - distance + phase] : 0;
      phase += phase + advance >= period ? advance - period : advance;
    }
    __syncwarp();
    written_ += length;
  }

  /// The first bytes go one by one, and the last word may reach a little beyond the match.
  __device__ void copy_by_words(std::uint32_t distance, std::uint32_t length) {
    const std::uint32_t at = written_, end = written_ += length;
    const bool far = is_far(distance, length);
    const std::uint32_t source = at - distance + (far ? lane_ : lane_ & (distance - 1));
    if (lane_ < length) memory_[at + lane_] = memory_[source];
    __syncwarp();
    if (length <= warp_size) return;
    std::uint32_t begin = (at + warp_size) / 4 * 4;
    const std::uint32_t back = far ? distance : 16 + 16 * (lane_ / 4);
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
