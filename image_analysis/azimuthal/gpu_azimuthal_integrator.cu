#include "common/cuda/device_table.h"
#include "common/cuda/host_memory.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/azimuthal/azimuthal_integrator.h"

namespace friedel {
namespace {

using Atomic = unsigned long long;

constexpr unsigned threads = 512, pixels_in_block = 1 << 16;
static_assert(pixels_in_block <= packed_sum::most_pixels);
// What every card gives a block without being asked.
constexpr std::size_t most_shared_bytes = 48 << 10;

// blockIdx.x is the frame, so that blocks that run together read the same part of the table. blockIdx.y is the part.
struct BatchPass {
  BinTableView table;
  FrameBatch batch;
  BinSums* sums;
  const BinWindow* windows;
  unsigned pixels;

  __device__ std::size_t first_bin() const { return std::size_t{blockIdx.x} * table.bin_count; }
  __device__ FramePass frame() const {
    return {table, batch[blockIdx.x], windows != nullptr ? windows + first_bin() : nullptr};
  }
  __device__ unsigned begin() const { return blockIdx.y * pixels_in_block; }
  __device__ unsigned end() const { return min(begin() + pixels_in_block, pixels); }
};

struct AddToGlobal {
  BinSums* sums;
  __device__ void operator()(int bin, int word, std::int64_t term) const {
    atomicAdd(reinterpret_cast<Atomic*>(&sums[bin].words[word]), static_cast<Atomic>(term));
  }
};

extern __shared__ Atomic block_sums[];

__device__ void clear_block_sums(int count) {
  for (int i = threadIdx.x; i < count; i += threads) block_sums[i] = 0;
  __syncthreads();
}

// A thread takes eight pixels at a time, and adds a run in one bin at once. Frames and the table are padded for it.
template <bool InShared>
__global__ void __launch_bounds__(threads) packed_kernel(BatchPass work) {
  const FramePass pass = work.frame();
  const int no_bin = work.table.bin_count;
  const AddToGlobal add{work.sums + work.first_bin()};
  if (InShared) clear_block_sums(no_bin);
  const auto add_run = [&](int bin, std::uint64_t run) {
    if (bin == no_bin || run == 0) return;
    if (InShared) {
      atomicAdd(&block_sums[bin], static_cast<Atomic>(run));
    } else {
      packed_sum::unpack(bin, run, add);
    }
  };
  for (unsigned first = work.begin() + 8 * threadIdx.x; first < work.end(); first += 8 * threads) {
    const uint4 codes = *reinterpret_cast<const uint4*>(pass.frame.codes + first);
    const uint4 bins = *reinterpret_cast<const uint4*>(work.table.bins + first);
    const unsigned code_pairs[4] = {codes.x, codes.y, codes.z, codes.w},
                   bin_pairs[4] = {bins.x, bins.y, bins.z, bins.w};
    int run_bin = no_bin;
    std::uint64_t run = 0;
    unsigned unusual = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const auto code = static_cast<std::uint16_t>(code_pairs[i / 2] >> (i % 2 * 16));
      const int bin = static_cast<std::uint16_t>(bin_pairs[i / 2] >> (i % 2 * 16));
      if (bin != run_bin) {
        add_run(run_bin, run);
        run_bin = bin;
        run = 0;
      }
      if (code < pixel_code::large) {
        run += packed_sum::term(code);
      } else if (bin != no_bin) {
        unusual |= 1U << i;
      }
    }
    add_run(run_bin, run);
    for (; unusual != 0; unusual &= unusual - 1) pass.add_counts(first + __ffs(unusual) - 1, add);
  }
  if (!InShared) return;
  __syncthreads();
  for (int bin = threadIdx.x; bin < no_bin; bin += threads) packed_sum::unpack(bin, block_sums[bin], add);
}

// The words from First to Last are those that nearly every pixel adds to.
template <int First, int Last, bool InShared>
__global__ void __launch_bounds__(threads) shares_kernel(BatchPass work) {
  const FramePass pass = work.frame();
  const int bins = work.table.bin_count, shared_count = (Last - First + 1) * bins;
  const AddToGlobal add_to_global{work.sums + work.first_bin()};
  if (InShared) clear_block_sums(shared_count);
  const auto add = [&](int bin, int word, std::int64_t term) {
    if (term == 0) return;
    if (InShared && word >= First && word <= Last) {
      atomicAdd(&block_sums[(word - First) * bins + bin], static_cast<Atomic>(term));
    } else {
      add_to_global(bin, word, term);
    }
  };
  // Neighbours share bins, so the lanes of a warp take pixels that lie apart.
  constexpr unsigned run = 4;
  for (unsigned first = work.begin() + run * threadIdx.x; first < work.end(); first += run * threads) {
    for (unsigned pixel = first; pixel < min(first + run, work.pixels); ++pixel) {
      if constexpr (First == bin_sum::signal) {
        pass.add_counts(pixel, add);
      } else {
        pass.add_spread(pixel, add);
      }
    }
  }
  if (!InShared) return;
  __syncthreads();
  for (int i = threadIdx.x; i < shared_count; i += threads) {
    if (block_sums[i] != 0) add_to_global(i % bins, First + i / bins, static_cast<std::int64_t>(block_sums[i]));
  }
}

struct UpdateWindow {
  enum class Step { open, centre, narrow };

  Step step;
  BinTableView table;
  const BinSums* sums;
  BinWindow* windows;
  double sigmas;

  __device__ void operator()(std::size_t i) const {
    if (step == Step::open) {
      windows[i] = {};
      return;
    }
    const BinValues values = values_of(sums[i], table.totals[i % table.bin_count], table.scales);
    if (step == Step::centre) {
      centre_window(windows[i], values);
    } else {
      narrow_window(windows[i], values, sigmas);
    }
  }
};

class GpuAzimuthalIntegrator final : public AzimuthalIntegrator {
 public:
  GpuAzimuthalIntegrator(const cuda::StreamRef& stream, const BinTable& table, AzimuthalPasses passes)
      : stream_(stream),
        passes_(passes),
        bins_(stream, table.bins, "the table of bins"),
        starts_(stream, table.starts, "the table of split pixels"),
        weights_(stream, table.weights, "the table of split pixels"),
        norms_(stream, table.norms, "the pixels' corrections"),
        darks_(stream, table.darks, "the dark image"),
        totals_(stream, table.totals, "the bins' totals"),
        view_{table.layout.bin_count(), bins_.data(), starts_.data(), weights_.data(), norms_.data(), darks_.data(),
              totals_.data(),           table.scales, table.zero_code} {}

  void integrate(const FrameBatch& batch) override {
    const std::size_t count = static_cast<std::size_t>(batch.count) * view_.bin_count;
    results_.acquire(count * sizeof(BinSums));
    sums_.resize(count);
    const auto update = [&](UpdateWindow::Step step) {
      cuda::for_each(*stream_, "the bins' windows", count,
                     UpdateWindow{step, view_, sums_.data(), windows_.data(), passes_.clip_sigmas});
    };
    if (passes_.needs_windows()) {
      windows_.resize(count);
      update(UpdateWindow::Step::open);
    }
    using namespace bin_sum;
    const auto sum_counts = [&](bool clipping) {
      sums_.resize_and_zero(count);
      if (!clipping && packed_sum::suits(view_)) {
        queue(batch, false, 1, packed_kernel<true>, packed_kernel<false>);
      } else {
        queue(batch, clipping, 3, shares_kernel<bin_sum::signal, empties, true>,
              shares_kernel<bin_sum::signal, empties, false>);
      }
      return true;
    };
    const auto measure = [&] {
      update(UpdateWindow::Step::centre);
      queue(batch, true, 2, shares_kernel<spread_high, spread_low, true>,
            shares_kernel<spread_high, spread_low, false>);
    };
    passes_.run(sum_counts, measure, [&] { update(UpdateWindow::Step::narrow); });
    results_.copy_from(sums_.data(), count * sizeof(BinSums));
  }

  std::span<const BinSums> sums() override {
    return {reinterpret_cast<const BinSums*>(results_.acquire().data()), sums_.size()};
  }

 private:
  using Kernel = void (*)(BatchPass);

  void queue(const FrameBatch& batch, bool with_windows, int shared_words, Kernel in_shared, Kernel in_global) {
    const auto pixels = static_cast<unsigned>(batch.first.index(0, batch.first.height));
    const std::size_t shared_bytes = sizeof(Atomic) * shared_words * view_.bin_count;
    const bool fits = shared_bytes <= most_shared_bytes;
    const dim3 blocks{static_cast<unsigned>(batch.count), cuda::blocks_for(pixels, pixels_in_block)};
    cuda::launch(*stream_, "azimuthal integration", {blocks, threads, fits ? shared_bytes : 0},
                 fits ? in_shared : in_global,
                 BatchPass{view_, batch, sums_.data(), with_windows ? windows_.data() : nullptr, pixels});
  }

  cuda::StreamRef stream_;
  AzimuthalPasses passes_;
  cuda::DeviceTable<std::uint16_t> bins_;
  cuda::DeviceTable<std::uint32_t> starts_, weights_;
  cuda::DeviceTable<float> norms_, darks_;
  cuda::DeviceTable<BinSums> totals_;
  BinTableView view_;
  cuda::DeviceBuffer<BinSums> sums_{stream_, "the bins' sums"};
  cuda::DeviceBuffer<BinWindow> windows_{stream_, "the bins' windows"};
  cuda::PinnedBuffer results_{stream_, "the bins' sums"};
};

}  // namespace

std::unique_ptr<AzimuthalIntegrator> make_gpu_azimuthal_integrator(const Backend& backend, const BinTable& table,
                                                                   AzimuthalPasses passes) {
  return std::make_unique<GpuAzimuthalIntegrator>(backend.stream(), table, passes);
}

}  // namespace friedel
