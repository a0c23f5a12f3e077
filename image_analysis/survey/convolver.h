#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/backend.h"
#include "common/portable.h"

namespace friedel {

/// The convolutions behind a masked correlation of an image with itself turned by 180°, by FFT. Back ends differ in
/// the last bits, so the results can only shortlist.
class Convolver {
 public:
  static constexpr int size = 512;
  static constexpr std::size_t plane = std::size_t{size} * size, spectrum = std::size_t{size} * (size / 2 + 1);
  static constexpr int inputs = 3, outputs = 4;

  virtual ~Convolver() = default;

  /// From three planes of size by size (the mask m, the image f and its square g) to four: m*m, f*m, g*m and f*f.
  virtual std::vector<float> convolve(std::span<const float> planes) = 0;

  /// Sets one complex element of the four outputs' spectra, from those of the inputs.
  FRIEDEL_HD static void multiply(const float* in, float* out, std::size_t element) {
    for (int output = 0; output < outputs; ++output) {
      const float* a = in + 2 * ((output == 3 ? 1 : output) * spectrum + element);
      const float* b = in + 2 * ((output == 3 ? 1 : 0) * spectrum + element);
      out[2 * (output * spectrum + element)] = (a[0] * b[0] - a[1] * b[1]) / plane;
      out[2 * (output * spectrum + element) + 1] = (a[0] * b[1] + a[1] * b[0]) / plane;
    }
  }
};

std::unique_ptr<Convolver> make_convolver(const Backend& backend);
std::unique_ptr<Convolver> make_gpu_convolver(const Backend& backend);

}  // namespace friedel
