#include "common/cuda/fft_plan.h"

#include <cuda_runtime_api.h>
#include <cufft.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <thread>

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

// Plans are made one at a time, and then kept for their next user. Destroying one may wait for the whole GPU, and
// changes cuFFT's state while other threads' transforms are running.
class PlanPool {
 public:
  struct Recipe {
    int device;
    FftPlan::Direction direction;
    std::vector<int> shape;
    int batch;

    bool operator==(const Recipe&) const = default;
  };
  struct Plan {
    Recipe recipe;
    cufftHandle handle = 0;
    std::size_t work_bytes = 0;
    bool is_taken = true;
  };

  Plan take(const Stream& stream, const Recipe& recipe) {
    const std::lock_guard lock(mutex_);
    const auto idle = std::ranges::find_if(plans_, [&](const Plan& p) { return !p.is_taken && p.recipe == recipe; });
    if (idle == plans_.end()) return plans_.emplace_back(make(stream, recipe));
    idle->is_taken = true;
    return *idle;
  }

  void give_back(cufftHandle handle) noexcept {
    const std::lock_guard lock(mutex_);
    std::ranges::find(plans_, handle, &Plan::handle)->is_taken = false;
  }

 private:
  static Plan make(const Stream& stream, const Recipe& recipe) {
    Plan plan{recipe};
    std::vector<int>& shape = plan.recipe.shape;
    const cufftType type = recipe.direction == FftPlan::Direction::real_to_complex ? CUFFT_R2C : CUFFT_C2R;
    const WatchedCall watch("an FFT's plan");
    cudaStream_t queue = stream.handle();
    check_fft(cufftCreate(&plan.handle), "create an FFT plan");
    try {
      check_fft(cufftSetAutoAllocation(plan.handle, 0), "set up an FFT plan");
      check_fft(cufftSetStream(plan.handle, queue), "give an FFT its stream");
      check_fft(cufftMakePlanMany(plan.handle, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0, nullptr, 1,
                                  0, type, recipe.batch, &plan.work_bytes),
                "plan an FFT");
      // cuFFT may set a plan up on the legacy stream, which ours do not wait for.
      while (cudaStreamQuery(cudaStreamLegacy) == cudaErrorNotReady) std::this_thread::yield();
    } catch (...) {
      cufftDestroy(plan.handle);
      throw;
    }
    return plan;
  }

  std::mutex mutex_;
  std::vector<Plan> plans_;
};

PlanPool& plan_pool() {
  static PlanPool pool;
  return pool;
}

}  // namespace

FftPlan::FftPlan(StreamRef stream, Direction direction, std::vector<int> shape, int batch)
    : stream_(std::move(stream)), direction_(direction), work_area_(stream_, "an FFT's work area") {
  cudaStream_t queue = stream_->handle();
  if (injected_failure({Operation::Kind::fft, "an FFT's plan", stream_.get()}))
    check_fft(CUFFT_ALLOC_FAILED, "plan an FFT");
  const PlanPool::Plan plan = plan_pool().take(*stream_, {stream_->device(), direction, std::move(shape), batch});
  handle_ = plan.handle;
  try {
    work_area_.reserve(plan.work_bytes);
    if (plan.work_bytes > 0) check_fft(cufftSetWorkArea(handle_, work_area_.data()), "give an FFT its work area");
    check_fft(cufftSetStream(handle_, queue), "give an FFT its stream");
  } catch (...) {
    if (stream_->drain()) plan_pool().give_back(handle_);
    throw;
  }
}

FftPlan::~FftPlan() {
  if (stream_->drain()) let_go({}, [handle = handle_] { plan_pool().give_back(handle); });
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
