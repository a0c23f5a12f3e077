#include "image_analysis/survey/convolver.h"

#include <complex>

#include "common/parallel.h"

#define POCKETFFT_NO_MULTITHREADING
#include <gemmi/third_party/pocketfft_hdronly.h>

namespace friedel::convolver {

std::vector<float> convolve(std::span<const float> planes) {
  using Complex = std::complex<float>;
  constexpr std::size_t spectrum = std::size_t{size} * (size / 2 + 1);
  const pocketfft::shape_t shape{size, size}, axes{0, 1};
  const pocketfft::stride_t real_strides{size * sizeof(float), sizeof(float)};
  const pocketfft::stride_t complex_strides{spectrum / size * sizeof(Complex), sizeof(Complex)};
  std::vector<Complex> spectra(inputs * spectrum);
  parallel_for(inputs, [&](std::size_t i) {
    pocketfft::r2c(shape, real_strides, complex_strides, axes, pocketfft::FORWARD, &planes[i * plane],
                   &spectra[i * spectrum], 1.0F);
  });
  std::vector<float> results(outputs * plane);
  parallel_for(outputs, [&](std::size_t i) {
    const Complex *first = &spectra[(i == 3 ? 1 : i) * spectrum], *second = &spectra[(i == 3 ? 1 : 0) * spectrum];
    std::vector<Complex> product(spectrum);
    for (std::size_t k = 0; k < spectrum; ++k) product[k] = first[k] * second[k];
    pocketfft::c2r(shape, complex_strides, real_strides, axes, pocketfft::BACKWARD, product.data(), &results[i * plane],
                   1.0F / plane);
  });
  return results;
}

}  // namespace friedel::convolver
