#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <optional>

#include "common/codec/chunk_layout.h"
#include "common/codec/codec.h"
#include "common/cuda/device_table.h"
#include "common/cuda/host_memory.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/decode/decode_kernels.h"
#include "image_analysis/decode/frame_decoder.h"

namespace friedel {
namespace {

constexpr std::size_t aligned(std::size_t bytes) { return (bytes + 15) / 16 * 16; }

// Preprocesses raw frames, and masks all of those that are missing or that a decoder found corrupt.
__global__ void finish_frames_kernel(DecodeJobs batch) {
  const DecodeJob& job = batch.jobs[blockIdx.y];
  const bool unusable = job.encoding == Encoding::missing || *job.corrupt != 0;
  if (!unusable && job.encoding != Encoding::raw) return;
  const int size = bytes_per_pixel(batch.rules.type);
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < batch.pixel_count; i += gridDim.x * blockDim.x) {
    if (unusable) {
      job.target.codes[i] = pixel_code::masked;
    } else {
      job.target.store(batch.rules, i, little_endian(job.stored + i * size, size));
    }
  }
}

class GpuFrameDecoder final : public FrameDecoder {
 public:
  GpuFrameDecoder(cuda::StreamRef stream, const DecodeInput& input, std::size_t resident_bytes)
      : stream_(std::move(stream)), input_(input), room_for_slabs_(resident_bytes) {
    set_preprocessing(input.rules, input.mask);
  }

  void set_preprocessing(const PixelRules& rules, const MaskTable& mask) override {
    input_.rules = rules;
    mask_.emplace(stream_, mask, "the pixel mask");
  }

  FrameBatch decode(int first_frame, int count) override {
    collect_verdicts();
    const std::size_t stride = FrameBatch::stride_for(input_.pixel_count());
    if (codes_.size() < stride * count) codes_.resize_and_zero(stride * count);  // Vector loads read the padding
    if (input_.rules.has_large_counts) large_counts_.resize(stride * count);
    verdicts_.resize_and_zero(count);
    std::vector<DecodeJob> jobs;
    for (int i = 0; i < count; ++i) {
      DecodeJob& job = jobs.emplace_back(fetch(first_frame + i, i));
      job.target = {codes_.data() + i * stride,
                    input_.rules.has_large_counts ? large_counts_.data() + i * stride : nullptr,
                    reinterpret_cast<const std::uint8_t*>(mask_->data())};
      job.corrupt = verdicts_.data() + i;
    }
    queue_kernels(jobs);
    verdict_copy_.copy_from(verdicts_.data(), count * sizeof(std::uint32_t));
    return pending_ = {{codes_.data(), large_counts_.data(), input_.width, input_.height}, stride, first_frame, count};
  }

  bool load(int frame) override {
    if (resident_jobs_.contains(frame)) return true;
    if (input_.frames->expected_size(frame) > std::max(free_in_slab_.size(), room_for_slabs_)) return false;
    return fetch(frame, 0).encoding == Encoding::missing || resident_jobs_.contains(frame);
  }

  DecodeReport report() override {
    collect_verdicts();
    return report_;
  }

 private:
  void collect_verdicts() {
    const auto* verdicts = reinterpret_cast<const std::uint32_t*>(verdict_copy_.acquire().data());
    for (int i = 0; i < pending_.count; ++i) {
      if (verdicts[i] != 0) report_.corrupt_frames.insert(pending_.first_frame + i);
    }
    pending_.count = 0;
  }

  // Mapping the memory of all frames at once would hold up the first ones.
  bool has_room_for(std::size_t size) {
    constexpr std::size_t frames_in_slab = 48;
    if (size <= free_in_slab_.size()) return true;
    if (size > room_for_slabs_) return false;
    cuda::DeviceBuffer<std::uint8_t>& slab = slabs_.emplace_back(stream_, "compressed frames");
    slab.resize(std::min(frames_in_slab * size, room_for_slabs_));
    room_for_slabs_ -= slab.size();
    free_in_slab_ = {slab.data(), slab.size()};
    return true;
  }

  // A frame's job, with its bytes queued for the device unless they are there.
  DecodeJob fetch(int frame, std::size_t slot) {
    if (const auto known = resident_jobs_.find(frame); known != resident_jobs_.end()) return known->second;
    DecodeJob job;
    try {
      job = stage(frame);
      if (job.encoding == Encoding::missing) report_.missing_frames.insert(frame);
    } catch (const CorruptDataError&) {
      report_.corrupt_frames.insert(frame);
    }
    if (job.encoding == Encoding::missing) return job;
    const std::size_t size = aligned(job.stored_size) + (job.block_count + 1) * sizeof(std::uint32_t);
    const bool stays = has_room_for(aligned(size));
    while (passing_.size() <= slot) passing_.emplace_back(stream_, "a compressed frame");
    if (!stays) passing_[slot].resize(size);
    std::uint8_t* place = stays ? free_in_slab_.data() : passing_[slot].data();
    staging_.copy_to(place, size);
    job.stored = place;
    job.offsets = reinterpret_cast<const std::uint32_t*>(place + aligned(job.stored_size));
    if (stays) {
      free_in_slab_ = free_in_slab_.subspan(aligned(size));
      resident_jobs_[frame] = job;
    }
    return job;
  }

  // Leaves the frame in the pinned buffer, in a form that a kernel decodes, followed by the offsets of its blocks.
  DecodeJob stage(int frame) {
    std::span<std::byte> buffer = staging_.acquire(input_.frames->expected_size(frame));
    StoredFrame stored = input_.frames->read(frame, buffer);
    while (stored.size > buffer.size()) stored = input_.frames->read(frame, buffer = staging_.acquire(stored.size));
    if (stored.encoding == Encoding::missing) return {};
    const int pixel_bytes = bytes_per_pixel(input_.rules.type);
    const std::size_t decoded_size = input_.pixel_count() * pixel_bytes;
    std::span<const std::byte> bytes = buffer.first(stored.size);
    ChunkLayout layout{0, 0, {0}};
    if (stored.encoding == Encoding::bitshuffle_lz4) layout = read_chunk_layout(bytes, decoded_size, 8 * pixel_bytes);
    const bool has_kernel =
        (stored.encoding == Encoding::bitshuffle_lz4 && layout.block_size <= largest_device_block) ||
        (stored.encoding == Encoding::byte_offset && pixel_bytes == 4) ||
        (stored.encoding == Encoding::raw && stored.size == decoded_size);
    std::vector<std::byte> aside;
    if (!has_kernel) {
      aside.resize(decoded_size);
      decode_frame(stored.encoding, bytes, pixel_bytes, aside);
      report_.decoded_on_host = true;
      stored = {Encoding::raw, decoded_size};
    }
    const auto offsets = std::as_bytes(std::span(layout.offsets));
    if (aligned(stored.size) + offsets.size() > buffer.size()) {
      if (has_kernel) aside.assign(bytes.begin(), bytes.end());
      buffer = staging_.acquire(aligned(stored.size) + offsets.size());
    }
    std::ranges::copy(aside, buffer.begin());
    std::ranges::copy(offsets, buffer.begin() + aligned(stored.size));
    return {.encoding = stored.encoding,
            .stored_size = static_cast<std::uint32_t>(stored.size),
            .block_size = static_cast<std::uint32_t>(layout.block_size),
            .block_count = static_cast<std::uint32_t>(layout.block_count())};
  }

  void queue_kernels(const std::vector<DecodeJob>& jobs) {
    jobs_.upload(jobs);
    const DecodeJobs batch{jobs_.data(), static_cast<unsigned>(jobs.size()), input_.pixel_count(), input_.rules};
    unsigned most_blocks = 0, largest_block = 0;
    std::optional<unsigned> most_byte_offsets;
    for (const DecodeJob& job : jobs) {
      if (job.encoding == Encoding::byte_offset)
        most_byte_offsets = std::max(most_byte_offsets.value_or(0), job.stored_size);
      if (job.encoding != Encoding::bitshuffle_lz4) continue;
      most_blocks = std::max(most_blocks, job.block_count);
      largest_block = std::max(largest_block, job.block_size);
    }
    if (largest_block > 0) queue_bitshuffle_lz4(*stream_, batch, most_blocks, largest_block);
    if (most_byte_offsets) queue_byte_offsets(*stream_, batch, *most_byte_offsets, tiles_);
    cuda::launch(*stream_, "preprocessing", {{128, batch.count}, 256}, finish_frames_kernel, batch);
  }

  cuda::StreamRef stream_;
  DecodeInput input_;
  std::optional<cuda::DeviceTable<std::uint32_t>> mask_;
  cuda::PinnedBuffer staging_{stream_, "a compressed frame"};
  std::deque<cuda::DeviceBuffer<std::uint8_t>> slabs_;  // Of the frames that stay
  std::size_t room_for_slabs_;
  std::span<std::uint8_t> free_in_slab_;
  std::map<int, DecodeJob> resident_jobs_;
  std::deque<cuda::DeviceBuffer<std::uint8_t>> passing_;  // One for each frame of a batch
  cuda::DeviceBuffer<DecodeJob> jobs_{stream_, "the decoder's jobs"};
  cuda::DeviceBuffer<ByteOffsetTile> tiles_{stream_, "the byte-offset decoder's tiles"};
  cuda::DeviceBuffer<std::uint16_t> codes_{stream_, "decoded frames"};
  cuda::DeviceBuffer<std::uint32_t> large_counts_{stream_, "decoded frames"};
  cuda::DeviceBuffer<std::uint32_t> verdicts_{stream_, "the decoder's verdicts"};
  cuda::PinnedBuffer verdict_copy_{stream_, "the decoder's verdicts"};
  FrameBatch pending_;  // Whose verdicts are on their way
  DecodeReport report_;
};

}  // namespace

std::unique_ptr<FrameDecoder> make_gpu_frame_decoder(const Backend& backend, const DecodeInput& input,
                                                     std::size_t resident_bytes) {
  return std::make_unique<GpuFrameDecoder>(backend.stream(), input, resident_bytes);
}

}  // namespace friedel
