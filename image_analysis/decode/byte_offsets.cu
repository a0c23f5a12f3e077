#include <cub/block/block_scan.cuh>

#include "common/codec/byte_offset_step.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/decode/decode_kernels.h"

// A block of threads has a tile of a frame's bytes, and each thread a short stretch of that. Where a stretch's first
// step begins depends on all the escapes before it. So the first kernel works out where each tile is left for every way
// to enter it, the second adds up the pixels and differences of each, and the third stores the pixels.
namespace friedel {
namespace {

constexpr unsigned threads = 128, stretch = 32, tile = threads * stretch;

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

// A thread's bytes. Most are free of escapes, and are then added up four at a time.
class Stretch {
 public:
  __device__ explicit Stretch(const DecodeJob& job) : job_(job), begin_(blockIdx.x * tile + threadIdx.x * stretch) {
    if (begin_ + stretch > job.stored_size) return;
    const auto* halves = reinterpret_cast<const uint4*>(job.stored + begin_);
    std::uint32_t escapes = 0;
    for (const uint4 half : {halves[0], halves[1]}) {
      for (const std::uint32_t word : {half.x, half.y, half.z, half.w}) {
        escapes |= ((word ^ 0x80808080) - 0x01010101) & word & 0x80808080;
        sum_ = __dp4a(static_cast<int>(word), 0x01010101, sum_);
      }
    }
    is_plain_ = escapes == 0;
  }

  __device__ ExitMap exits() const { return is_plain_ ? 0 : exit_map(job_, begin_); }
  __device__ Progress progress(unsigned entry) const {
    if (is_plain_ && entry == 0) return {stretch, static_cast<std::uint32_t>(sum_)};
    return walk_from(entry, {0, 0}, [](Progress) {});
  }
  template <class Visit>
  __device__ Progress walk_from(unsigned entry, Progress before, Visit visit) const {
    return walk(job_, begin_ + entry, begin_ + stretch, before, visit);
  }

 private:
  const DecodeJob& job_;
  std::uint32_t begin_;
  int sum_ = 0;
  bool is_plain_ = false;
};

using MapScan = cub::BlockScan<ExitMap, threads, cub::BLOCK_SCAN_WARP_SCANS>;
using ProgressScan = cub::BlockScan<Progress, threads, cub::BLOCK_SCAN_WARP_SCANS>;

__device__ bool has_tile(const DecodeJob& job) {
  return job.encoding == Encoding::byte_offset && (blockIdx.x == 0 || blockIdx.x * tile < job.stored_size);
}

// Of the stretches before this thread's in its tile. `of_tile` gets that of all.
__device__ ExitMap exits_before(const Stretch& own, ExitMap& of_tile) {
  __shared__ MapScan::TempStorage storage;
  ExitMap before = 0;
  MapScan(storage).ExclusiveScan(own.exits(), before, identity_map, Compose{}, of_tile);
  return before;
}

__device__ Progress progress_before(Progress own, Progress& of_all) {
  __shared__ ProgressScan::TempStorage storage;
  Progress before{0, 0};
  ProgressScan(storage).ExclusiveScan(own, before, Progress{0, 0}, ::cuda::std::plus<>{}, of_all);
  __syncthreads();
  return before;
}

// Where this thread's first step begins. Looking back ends at a tile that is left the same way however it is entered.
__device__ unsigned entry_of(const Stretch& own, const ByteOffsetTile* tiles) {
  ExitMap of_tile = 0, map = exits_before(own, of_tile);
  for (unsigned earlier = blockIdx.x; earlier-- > 0 && map != exit_of(map, 0) * 0x1111111111111111;)
    map = Compose{}(tiles[earlier].exits, map);
  return exit_of(map, 0);
}

__global__ void __launch_bounds__(threads) map_exits_kernel(DecodeJobs batch, ByteOffsetTile* tiles) {
  const DecodeJob job = batch.jobs[blockIdx.y];
  if (!has_tile(job)) return;
  ExitMap of_tile = 0;
  exits_before(Stretch(job), of_tile);
  if (threadIdx.x == 0) tiles[blockIdx.y * gridDim.x + blockIdx.x].exits = of_tile;
}

__global__ void __launch_bounds__(threads) add_steps_kernel(DecodeJobs batch, ByteOffsetTile* tiles) {
  const DecodeJob job = batch.jobs[blockIdx.y];
  if (!has_tile(job)) return;
  tiles += blockIdx.y * gridDim.x;
  const Stretch own(job);
  Progress of_tile{0, 0};
  progress_before(own.progress(entry_of(own, tiles)), of_tile);
  if (threadIdx.x != 0) return;
  tiles[blockIdx.x].pixels = of_tile.pixels;
  tiles[blockIdx.x].difference = of_tile.value;
}

__global__ void __launch_bounds__(threads) store_pixels_kernel(DecodeJobs batch, const ByteOffsetTile* tiles) {
  // With a word of padding for each thread, which spreads them over the banks.
  __shared__ std::uint32_t values[tile + threads];
  const auto slot = [](std::uint32_t pixel) { return pixel + pixel / stretch; };
  const DecodeJob job = batch.jobs[blockIdx.y];
  if (!has_tile(job)) return;
  tiles += blockIdx.y * gridDim.x;
  Progress share{0, 0}, done{0, 0}, of_tile{0, 0};
  for (unsigned i = threadIdx.x; i < blockIdx.x; i += threads)
    share = share + Progress{tiles[i].pixels, tiles[i].difference};
  progress_before(share, done);
  const Stretch own(job);
  const unsigned entry = entry_of(own, tiles);
  own.walk_from(entry, progress_before(own.progress(entry), of_tile),
                [&](Progress reached) { values[slot(reached.pixels - 1)] = done.value + reached.value; });
  __syncthreads();
  for (std::uint32_t i = threadIdx.x; i < of_tile.pixels && done.pixels + i < batch.pixel_count; i += threads)
    job.target.store(batch.rules, done.pixels + i, values[slot(i)]);
  const bool is_last = (blockIdx.x + 1) * tile >= job.stored_size;
  if (is_last && threadIdx.x == 0 && done.pixels + of_tile.pixels < batch.pixel_count) *job.corrupt = 1;
}

}  // namespace

void queue_byte_offsets(const cuda::Stream& stream, const DecodeJobs& batch, unsigned most_bytes,
                        cuda::DeviceBuffer<ByteOffsetTile>& tiles) {
  const cuda::Grid grid{{most_bytes / tile + 1, batch.count}, threads};
  tiles.resize(std::size_t{grid.blocks.x} * batch.count);
  cuda::launch(stream, "the byte-offset decoder", grid, map_exits_kernel, batch, tiles.data());
  cuda::launch(stream, "the byte-offset decoder", grid, add_steps_kernel, batch, tiles.data());
  cuda::launch(stream, "the byte-offset decoder", grid, store_pixels_kernel, batch, tiles.data());
}

}  // namespace friedel
