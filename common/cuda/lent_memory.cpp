#include "common/cuda/lent_memory.h"

#include <cuda.h>

#include <map>
#include <mutex>

#include "common/cuda/check.h"
#include "common/cuda/memory_pool.h"

namespace friedel::cuda {
namespace {

// Nothing but frees is queued on it. Never destroyed, as that would wait for the other library's work.
const Stream& stream_for_returns(int device) {
  static std::mutex mutex;
  static auto* const streams = new std::map<int, Stream>;
  const std::lock_guard lock(mutex);
  return streams->try_emplace(device, device).first->second;
}

// Friedel starts without a driver, so it does not link to one.
template <class Function>
Function* driver_function(const char* name) {
  constexpr unsigned cuda_12_5 = 12050;
  void* found = nullptr;
  const cudaError_t status = cudaGetDriverEntryPointByVersion(name, &found, cuda_12_5, cudaEnableDefault);
  return status == cudaSuccess ? reinterpret_cast<Function*>(found) : nullptr;
}

bool put_behind_all_work(const Stream& stream) {
  cudaStream_t queue = stream.handle();
  static auto* const current_context = driver_function<CUresult(CUcontext*)>("cuCtxGetCurrent");
  static auto* const record_context = driver_function<CUresult(CUcontext, CUevent)>("cuCtxRecordEvent");
  CUcontext context = nullptr;
  if (current_context == nullptr || record_context == nullptr || current_context(&context) != CUDA_SUCCESS)
    return false;
  cudaEvent_t event = nullptr;
  if (cudaEventCreateWithFlags(&event, cudaEventDisableTiming) != cudaSuccess) return false;
  const bool waits = record_context(context, event) == CUDA_SUCCESS && cudaStreamWaitEvent(queue, event) == cudaSuccess;
  cudaEventDestroy(event);
  return waits;
}

}  // namespace

LentMemory::LentMemory(const Stream& stream, std::size_t bytes, const char* purpose)
    : device_(stream.device()), bytes_(bytes), data_(static_cast<std::byte*>(allocate(stream, bytes, purpose))) {}

LentMemory::~LentMemory() {
  try {
    const Stream& returns = stream_for_returns(device_);
    if (put_behind_all_work(returns)) deallocate(returns, data_, bytes_);
  } catch (...) {
    // A kernel may still use the memory, so it is left alone.
  }
}

}  // namespace friedel::cuda
