#include "image_analysis/survey/convolver.h"

#define POCKETFFT_NO_MULTITHREADING
#include <gemmi/third_party/pocketfft_hdronly.h>

namespace friedel {
namespace {

class CpuConvolver final : public Convolver {
 public:
  std::vector<float> convolve(std::span<const float> planes) override {
    using Complex = std::complex<float>;
    const pocketfft::stride_t real_strides{plane * sizeof(float), size * sizeof(float), sizeof(float)};
    const pocketfft::stride_t complex_strides{spectrum * sizeof(Complex), spectrum / size * sizeof(Complex),
                                              sizeof(Complex)};
    std::vector<Complex> spectra(inputs * spectrum), products(outputs * spectrum);
    pocketfft::r2c({inputs, size, size}, real_strides, complex_strides, pocketfft::shape_t{1, 2}, pocketfft::FORWARD,
                   planes.data(), spectra.data(), 1.0F);
    for (std::size_t element = 0; element < spectrum; ++element) {
      multiply(reinterpret_cast<const float*>(spectra.data()), reinterpret_cast<float*>(products.data()), element);
    }
    std::vector<float> results(outputs * plane);
    pocketfft::c2r({outputs, size, size}, complex_strides, real_strides, pocketfft::shape_t{1, 2}, pocketfft::BACKWARD,
                   products.data(), results.data(), 1.0F);
    return results;
  }
};

}  // namespace

std::unique_ptr<Convolver> make_convolver([[maybe_unused]] const Backend& backend) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_gpu_convolver(backend);
#endif
  return std::make_unique<CpuConvolver>();
}

}  // namespace friedel
