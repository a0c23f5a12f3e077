#pragma once

#include <vector>

#include "common/cuda/device_buffer.h"

namespace friedel::cuda {

/// A batch of cuFFT transforms in single precision, on one stream, with its work area from the pool.
/// A process's first plan takes about 0.3 s. Results differ from a CPU's in their last bits.
class FftPlan {
 public:
  enum class Direction { real_to_complex, complex_to_real };

  /// `shape` is slowest first. The complex side has shape.back() / 2 + 1 (real, imaginary) pairs in each row.
  FftPlan(StreamRef stream, Direction direction, std::vector<int> shape, int batch);
  ~FftPlan();
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;

  /// Queues the transforms, unnormalised. `input` may be overwritten.
  void run(float* input, float* output) const;

 private:
  StreamRef stream_;
  Direction direction_;
  DeviceMemory work_area_;
  int handle_ = 0;
};

}  // namespace friedel::cuda
