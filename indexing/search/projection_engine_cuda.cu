#include <algorithm>

#include "common/cuda/device_buffer.h"
#include "common/cuda/fft_plan.h"
#include "common/cuda/launch.cuh"
#include "indexing/search/projection_engine.h"

namespace friedel::indexing {
namespace {

// A block for each row of the batch. Rows past the last direction become zero.
__global__ void project(const SearchPoint* points, int point_count, const SearchDirection* directions,
                        unsigned direction_count, float* histograms) {
  __shared__ int counts[projection_bins];
  for (int bin = threadIdx.x; bin < projection_bins; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();
  if (blockIdx.x < direction_count) {
    const SearchDirection direction = directions[blockIdx.x];
    for (int i = threadIdx.x; i < point_count; i += blockDim.x)
      atomicAdd(&counts[projection_bin(points[i], direction)], 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < projection_bins; bin += blockDim.x) {
    histograms[std::size_t{blockIdx.x} * projection_bins + bin] = static_cast<float>(counts[bin]);
  }
}

struct FindBandPeak {
  const float* spectra;
  const SearchDirection* directions;
  float margin;
  BandPeak* peaks;

  __device__ void operator()(std::size_t i) const {
    const std::size_t row = i / frequency_bands;
    peaks[i] =
        band_peak(spectra + row * spectrum_floats, directions[row], static_cast<int>(i % frequency_bands), margin);
  }
};

class CudaProjectionEngine final : public ProjectionEngine {
 public:
  explicit CudaProjectionEngine(const cuda::StreamRef& stream)
      : stream_(stream),
        points_(stream, "the points of a lattice search"),
        directions_(stream, "the directions of a lattice search"),
        histograms_(stream, "the projections of a lattice search"),
        spectra_(stream, "the spectra of a lattice search"),
        peaks_(stream, "the peaks of a lattice search"),
        plan_(stream, cuda::FftPlan::Direction::real_to_complex, {projection_bins}, direction_batch) {
    histograms_.resize(std::size_t{direction_batch} * projection_bins);
    spectra_.resize(std::size_t{direction_batch} * spectrum_floats);
  }

  std::vector<BandPeak> run(std::span<const SearchPoint> points, std::span<const SearchDirection> directions) override {
    const int point_count = static_cast<int>(points.size());
    points_.upload(points);
    directions_.upload(directions);
    peaks_.resize(directions.size() * frequency_bands);
    for (std::size_t first = 0; first < directions.size(); first += direction_batch) {
      const std::size_t rows = std::min<std::size_t>(direction_batch, directions.size() - first);
      cuda::launch(*stream_, "the projection of spots", {direction_batch, 128}, project, points_.data(), point_count,
                   directions_.data() + first, static_cast<unsigned>(rows), histograms_.data());
      plan_.run(histograms_.data(), spectra_.data());
      cuda::for_each(*stream_, "the search for periods", rows * frequency_bands,
                     FindBandPeak{spectra_.data(), directions_.data() + first, fft_margin(point_count),
                                  peaks_.data() + first * frequency_bands});
    }
    return peaks_.download();
  }

 private:
  cuda::StreamRef stream_;
  cuda::DeviceBuffer<SearchPoint> points_;
  cuda::DeviceBuffer<SearchDirection> directions_;
  cuda::DeviceBuffer<float> histograms_, spectra_;
  cuda::DeviceBuffer<BandPeak> peaks_;
  cuda::FftPlan plan_;
};

}  // namespace

std::unique_ptr<ProjectionEngine> make_cuda_projection_engine(const Backend& backend) {
  return std::make_unique<CudaProjectionEngine>(backend.stream());
}

}  // namespace friedel::indexing
