#include "common/cuda/fft_plan.h"

#include <cufft.h>
#include <fmt/format.h>

#include "common/cuda/device.h"
#include "common/cuda/fault_seam.h"
#include "common/errors.h"

namespace friedel::cuda {
namespace {

void check_fft(cufftResult status, const char* action) {
  if (status == CUFFT_SUCCESS) return;
  clear_error_unless_lost();  // cuFFT has no status for a lost context
  throw GpuError(status == CUFFT_ALLOC_FAILED ? GpuError::Kind::out_of_memory : GpuError::Kind::failed,
                 fmt::format("could not {}: cuFFT status {}", action, static_cast<int>(status)));
}

}  // namespace

FftPlan::FftPlan(StreamRef stream, Direction direction, std::vector<int> shape, int batch)
    : stream_(std::move(stream)), direction_(direction), work_area_(stream_, "an FFT's work area") {
  cudaStream_t queue = stream_->handle();
  const Operation planning{Operation::Kind::fft, "an FFT's plan", stream_.get()};
  check_fft(attempt(planning, CUFFT_INTERNAL_ERROR, [&] { return cufftCreate(&handle_); }), "create an FFT plan");
  try {
    std::size_t work_bytes = 0;
    check_fft(cufftSetAutoAllocation(handle_, 0), "set up an FFT plan");
    const auto make_plan = [&] {
      return cufftMakePlanMany(handle_, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0, nullptr, 1, 0,
                               direction == Direction::real_to_complex ? CUFFT_R2C : CUFFT_C2R, batch, &work_bytes);
    };
    check_fft(attempt(planning, CUFFT_ALLOC_FAILED, make_plan), "plan an FFT");
    work_area_.reserve(work_bytes);
    if (work_bytes > 0) check_fft(cufftSetWorkArea(handle_, work_area_.data()), "give an FFT its work area");
    check_fft(cufftSetStream(handle_, queue), "give an FFT its stream");
  } catch (...) {
    cufftDestroy(handle_);
    throw;
  }
}

FftPlan::~FftPlan() {
  if (stream_->drain()) let_go({}, [handle = handle_] { cufftDestroy(handle); });
}

void FftPlan::run(float* input, float* output) const {
  stream_->handle();
  const auto transform = [&] {
    return direction_ == Direction::real_to_complex
               ? cufftExecR2C(handle_, input, reinterpret_cast<cufftComplex*>(output))
               : cufftExecC2R(handle_, reinterpret_cast<cufftComplex*>(input), output);
  };
  check_fft(attempt({Operation::Kind::fft, "an FFT", stream_.get()}, CUFFT_EXEC_FAILED, transform), "run an FFT");
}

}  // namespace friedel::cuda
