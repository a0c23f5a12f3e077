#include <cstring>

#include "common/cuda/device_table.h"
#include "common/cuda/host_memory.h"
#include "common/cuda/launch.cuh"
#include "integration/engine/bragg_integrator.h"
#include "integration/engine/measure_slice.h"

namespace friedel {
namespace {

// A team has one reflection on one frame. One thread alone would wait for a thousand loads in a row.
constexpr unsigned threads = 128, team_size = 8;

__device__ Stripes own_stripes() { return {static_cast<int>(threadIdx.x % team_size), team_size}; }

// Gives each member of the team the result.
template <class T, class Join>
__device__ void join_in_team(T& value, const Join& join) {
  const unsigned members = ((1U << team_size) - 1) << (threadIdx.x % 32 / team_size * team_size);
#pragma unroll
  for (int distance = team_size / 2; distance > 0; distance /= 2)
    value = join(value, __shfl_xor_sync(members, value, distance));
}

template <class... T>
__device__ void add_in_team(T&... values) {
  (join_in_team(values, [](auto own, auto other) { return own + other; }), ...);
}

__device__ void add_totals_in_team(CodeTotals& totals) {
  add_in_team(totals.sum, totals.pixels);
  join_in_team(totals.largest, [](std::uint32_t own, std::uint32_t other) { return std::max(own, other); });
}

// What PlainSums gives.
struct TeamSums {
  __device__ static BackgroundTotals background(const BackgroundQuery& query) {
    BackgroundTotals totals = sum_background_pixels(query, own_stripes());
    add_totals_in_team(totals.counts);
    if (query.areas != nullptr) add_totals_in_team(totals.areas);
    return totals;
  }
  __device__ static TiltSums tilt(const BackgroundQuery& query, int origin_x, int origin_y) {
    TiltSums sums = sum_tilt_pixels(query, origin_x, origin_y, own_stripes());
    add_in_team(sums.x, sums.y, sums.xx, sums.xy, sums.yy, sums.code_x, sums.code_y, sums.area_x, sums.area_y);
    return sums;
  }
  __device__ static void add_levels(const Slice& slice, const ForegroundQuery& query, ShoeboxSums& sums) {
    PlainSums::add_levels(slice, query, sums, own_stripes());
    for (int level = 0; level < profile_levels; ++level)
      add_in_team(sums.counts[level], sums.profile[level], sums.area[level]);
    add_in_team(sums.overloads, sums.shared_pixels);
  }
};

struct SliceGrid {
  FrameBatch batch;
  const Shoebox* boxes;
  unsigned box_count;
  std::uint32_t* claim_memory;
  std::size_t words;

  __device__ unsigned box() const { return (blockIdx.x * threads + threadIdx.x) / team_size; }
  __device__ int frame() const { return batch.first_frame + static_cast<int>(blockIdx.y); }
  __device__ bool has_slice() const {
    return box() < box_count && frame() >= boxes[box()].first_frame && frame() <= boxes[box()].last_frame;
  }
  __device__ Slice slice() const { return {boxes[box()], frame()}; }
  __device__ Claims claims() const { return Claims::at(claim_memory + 3 * words * blockIdx.y, words); }
};

__global__ void claim_kernel(SliceGrid grid) {
  if (!grid.has_slice()) return;
  claim(
      grid.slice(), grid.claims(), grid.batch.first.width,
      [](std::uint32_t& word, std::uint32_t bits) { return atomicOr(&word, bits); }, own_stripes());
}

// Whole spots get a kernel of their own, which needs fewer registers.
template <bool Split>
__global__ void measure_kernel(SliceGrid grid, const SplitShape* splits, MeasuringRules rules, ShoeboxSums* sums) {
  if (!grid.has_slice()) return;
  ShoeboxSums own;
  TeamSums summer;
  const Shoebox& box = grid.boxes[grid.box()];
  measure_slice(box, Slice(box, grid.frame(), Split ? splits + grid.box() : nullptr), grid.batch[blockIdx.y],
                grid.claims(), rules, summer, own);
  if (own_stripes().offset != 0) return;
  sums[grid.box()].combine(own, [](std::uint32_t& sum, std::uint32_t term) {
    if (term != 0) atomicAdd(&sum, term);
  });
}

class GpuBraggIntegrator final : public BraggIntegrator {
 public:
  GpuBraggIntegrator(cuda::StreamRef stream, const AreaTable& areas, CodeScale scale, bool with_moments)
      : stream_(std::move(stream)),
        areas_(stream_, areas, "the shape of the background"),
        rules_{areas_.data(), scale, with_moments} {}

  std::span<const ShoeboxSums> integrate(const FrameBatch& batch, std::span<const Shoebox> boxes,
                                         std::span<const SplitShape> splits) override {
    if (boxes.empty()) return {};
    const std::size_t words = Claims::words_for(batch.stride), result_size = boxes.size() * sizeof(ShoeboxSums);
    // Batches differ a little, and growing is slow.
    if (boxes.size() > room_) {
      room_ = 0;  // Until both have grown, which may throw
      boxes_.resize(boxes.size() * 3 / 2);
      sums_.resize(boxes_.size());
      room_ = boxes_.size();
    }
    static_assert(sizeof(ShoeboxSums) >= sizeof(Shoebox));
    std::memcpy(transfer_.acquire(room_ * sizeof(ShoeboxSums)).data(), boxes.data(), boxes.size_bytes());
    transfer_.copy_to(boxes_.data(), boxes.size_bytes());
    if (!splits.empty()) splits_.upload(splits);
    claim_memory_.resize_and_zero(3 * words * batch.count);
    sums_.resize_and_zero(boxes.size());
    const SliceGrid grid{batch, boxes_.data(), static_cast<unsigned>(boxes.size()), claim_memory_.data(), words};
    const cuda::Grid shape{{cuda::blocks_for(boxes.size(), threads / team_size), static_cast<unsigned>(batch.count)},
                           threads};
    cuda::launch(*stream_, "the overlap mask", shape, claim_kernel, grid);
    cuda::launch(*stream_, "Bragg integration", shape, splits.empty() ? measure_kernel<false> : measure_kernel<true>,
                 grid, splits_.data(), rules_, sums_.data());
    transfer_.copy_from(sums_.data(), result_size);
    return {reinterpret_cast<const ShoeboxSums*>(transfer_.acquire().data()), boxes.size()};
  }

 private:
  cuda::StreamRef stream_;
  cuda::DeviceTable<std::uint16_t> areas_;
  MeasuringRules rules_;
  std::size_t room_ = 0;  // Reflections
  cuda::DeviceBuffer<Shoebox> boxes_{stream_, "shoeboxes"};
  cuda::DeviceBuffer<SplitShape> splits_{stream_, "the pieces of split spots"};
  cuda::DeviceBuffer<std::uint32_t> claim_memory_{stream_, "the overlap mask"};
  cuda::DeviceBuffer<ShoeboxSums> sums_{stream_, "the shoeboxes' sums"};
  cuda::PinnedBuffer transfer_{stream_, "shoeboxes and their sums"};
};

}  // namespace

std::unique_ptr<BraggIntegrator> make_gpu_bragg_integrator(const Backend& backend, const AreaTable& areas,
                                                           CodeScale scale, bool with_moments) {
  return std::make_unique<GpuBraggIntegrator>(backend.stream(), areas, scale, with_moments);
}

}  // namespace friedel
