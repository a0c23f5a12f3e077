#include "common/cuda/fft_plan.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/survey/convolver.h"

namespace friedel {
namespace {

struct Multiply {
  const float* spectra;
  float* products;
  __device__ void operator()(std::size_t element) const { Convolver::multiply(spectra, products, element); }
};

class GpuConvolver final : public Convolver {
 public:
  explicit GpuConvolver(cuda::StreamRef stream) : stream_(std::move(stream)) {
    spectra_.resize(2 * inputs * spectrum);
    products_.resize(2 * outputs * spectrum);
    results_.resize(outputs * plane);
  }

  std::vector<float> convolve(std::span<const float> planes) override {
    planes_.upload(planes);
    forward_.run(planes_.data(), spectra_.data());
    cuda::for_each(*stream_, "the product of spectra", spectrum, Multiply{spectra_.data(), products_.data()});
    backward_.run(products_.data(), results_.data());
    return results_.download();
  }

 private:
  cuda::StreamRef stream_;
  cuda::FftPlan forward_{stream_, cuda::FftPlan::Direction::real_to_complex, {size, size}, inputs};
  cuda::FftPlan backward_{stream_, cuda::FftPlan::Direction::complex_to_real, {size, size}, outputs};
  cuda::DeviceBuffer<float> planes_{stream_, "the binned background"};
  cuda::DeviceBuffer<float> spectra_{stream_, "the background's spectra"};
  cuda::DeviceBuffer<float> products_{stream_, "the background's spectra"};
  cuda::DeviceBuffer<float> results_{stream_, "the background's convolutions"};
};

}  // namespace

std::unique_ptr<Convolver> make_gpu_convolver(const Backend& backend) {
  return std::make_unique<GpuConvolver>(backend.stream());
}

}  // namespace friedel
