#include <cub/block/block_scan.cuh>

#include "common/codec/byte_offset_step.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/decode/decode_kernels.h"

// One block of threads decodes one frame, in rounds in which each thread takes a short stretch of bytes. Where a
// stretch's first step begins depends on all the escapes before it. So each thread first works out where it would
// leave its stretch for every way to enter it, and a scan composes these maps. A second scan adds up pixels and values.
namespace friedel {
namespace {

constexpr unsigned threads = 512, stretch = 32;

// Nibble n: how many bytes of the next stretch are taken, if the first n of this one are.
using ExitMap = std::uint64_t;
constexpr ExitMap identity_map = 0xFEDCBA9876543210;

__device__ unsigned exit_of(ExitMap map, unsigned entry) { return (map >> (4 * entry)) & 15; }

struct Compose {
  __device__ ExitMap operator()(ExitMap earlier, ExitMap later) const {
    if (later == 0) return 0;
    ExitMap both = 0;
    for (unsigned entry = 0; entry < 16; ++entry)
      both |= ExitMap{exit_of(later, exit_of(earlier, entry))} << (4 * entry);
    return both;
  }
};

struct Progress {
  std::uint32_t pixels, value;
  __device__ Progress operator+(Progress other) const { return {pixels + other.pixels, value + other.value}; }
};

__device__ ByteOffsetStep step_at(const DecodeJob& job, std::uint32_t at) {
  return at < job.stored_size ? read_byte_offset_step(job.stored + at, job.stored_size - at) : ByteOffsetStep{0, 1};
}

__device__ ExitMap exit_map(const DecodeJob& job, std::uint32_t begin) {
  ExitMap map = identity_map;
  for (std::uint32_t at = begin + stretch; at-- > begin;) map = map << 4 | exit_of(map, step_at(job, at).size - 1);
  return map;
}

// Calls `visit` with the progress after each whole step that begins from `at` to `end`.
template <class Visit>
__device__ Progress walk(const DecodeJob& job, std::uint32_t at, std::uint32_t end, Progress progress, Visit visit) {
  while (at < end) {
    const ByteOffsetStep step = step_at(job, at);
    at += step.size;
    if (at > job.stored_size) break;
    progress = progress + Progress{1, step.difference};
    visit(progress);
  }
  return progress;
}

__global__ void __launch_bounds__(threads) byte_offset_kernel(DecodeJobs batch) {
  using MapScan = cub::BlockScan<ExitMap, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using ProgressScan = cub::BlockScan<Progress, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ MapScan::TempStorage map_storage;
  __shared__ ProgressScan::TempStorage progress_storage;
  const DecodeJob job = batch.jobs[blockIdx.x];
  if (job.encoding != Encoding::byte_offset) return;
  unsigned entry = 0;
  Progress done{0, 0};
  for (std::uint32_t round = 0; round < job.stored_size && done.pixels < batch.pixel_count;
       round += threads * stretch) {
    const std::uint32_t begin = round + threadIdx.x * stretch;
    ExitMap maps_before = 0, all_maps = 0;
    MapScan(map_storage).ExclusiveScan(exit_map(job, begin), maps_before, identity_map, Compose{}, all_maps);
    const std::uint32_t first = begin + exit_of(maps_before, entry);
    const Progress own = walk(job, first, begin + stretch, {0, 0}, [](Progress) {});
    Progress before{0, 0}, all{0, 0};
    ProgressScan(progress_storage).ExclusiveScan(own, before, Progress{0, 0}, ::cuda::std::plus<>{}, all);
    walk(job, first, begin + stretch, done + before, [&](Progress reached) {
      if (reached.pixels <= batch.pixel_count) job.target.store(batch.rules, reached.pixels - 1, reached.value);
    });
    entry = exit_of(all_maps, entry);
    done = done + all;
    __syncthreads();
  }
  if (threadIdx.x == 0 && done.pixels < batch.pixel_count) *job.corrupt = 1;
}

}  // namespace

void queue_byte_offsets(const cuda::Stream& stream, const DecodeJobs& batch) {
  cuda::launch(stream, "the byte-offset decoder", {batch.count, threads}, byte_offset_kernel, batch);
}

}  // namespace friedel
