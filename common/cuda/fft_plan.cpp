#include "common/cuda/fft_plan.h"

#include <cufft.h>
#include <fmt/format.h>

#include "common/cuda/fault_seam.h"
#include "common/errors.h"

namespace friedel::cuda {
namespace {

void check_fft(cufftResult status, const char* action) {
  if (status == CUFFT_SUCCESS) return;
  throw GpuError(status == CUFFT_ALLOC_FAILED ? GpuError::Kind::out_of_memory : GpuError::Kind::failed,
                 fmt::format("could not {}: cuFFT status {}", action, static_cast<int>(status)));
}

}  // namespace

FftPlan::FftPlan(StreamRef stream, Direction direction, std::vector<int> shape, int batch)
    : stream_(std::move(stream)), direction_(direction), work_area_(stream_, "an FFT's work area") {
  cudaStream_t queue = stream_->handle();
  check_fft(injected_failure(Operation::fft) ? CUFFT_INTERNAL_ERROR : cufftCreate(&handle_), "create an FFT plan");
  try {
    std::size_t work_bytes = 0;
    check_fft(cufftSetAutoAllocation(handle_, 0), "set up an FFT plan");
    check_fft(cufftMakePlanMany(handle_, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0, nullptr, 1, 0,
                                direction == Direction::real_to_complex ? CUFFT_R2C : CUFFT_C2R, batch, &work_bytes),
              "plan an FFT");
    work_area_.reserve(work_bytes);
    if (work_bytes > 0) check_fft(cufftSetWorkArea(handle_, work_area_.data()), "give an FFT its work area");
    check_fft(cufftSetStream(handle_, queue), "give an FFT its stream");
  } catch (...) {
    cufftDestroy(handle_);
    throw;
  }
}

FftPlan::~FftPlan() {
  if (stream_->drain()) cufftDestroy(handle_);
}

void FftPlan::run(float* input, float* output) const {
  stream_->handle();
  if (injected_failure(Operation::fft)) check_fft(CUFFT_EXEC_FAILED, "run an FFT");
  check_fft(direction_ == Direction::real_to_complex
                ? cufftExecR2C(handle_, input, reinterpret_cast<cufftComplex*>(output))
                : cufftExecC2R(handle_, reinterpret_cast<cufftComplex*>(input), output),
            "run an FFT");
}

}  // namespace friedel::cuda
