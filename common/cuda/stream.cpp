#include "common/cuda/stream.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "common/cuda/check.h"
#include "common/cuda/device.h"

namespace friedel::cuda {
namespace {

using Clock = std::chrono::steady_clock;

std::chrono::duration<double> stall_limit() {
  const char* seconds = std::getenv("FRIEDEL_GPU_STALL_SECONDS");
  return std::chrono::duration<double>(seconds != nullptr && std::atof(seconds) > 0 ? std::atof(seconds) : 60);
}

// CUDA's own waits have no limit, so poll: eagerly at first, as most waits are short.
template <class Query>
void wait_until_done(const Query& query) {
  const auto began = Clock::now();
  cudaError_t status = query();
  for (; status == cudaErrorNotReady; status = query()) {
    const auto waited = Clock::now() - began;
    if (waited < std::chrono::microseconds(150)) {
      std::this_thread::yield();
    } else if (waited < stall_limit()) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else {
      throw GpuError(GpuError::Kind::stalled,
                     fmt::format("the GPU stalled: queued work did not end in {:g} s", stall_limit().count()));
    }
  }
  check(status, "finish the GPU's queued work");
}

struct EventPool {
  std::mutex mutex;
  std::map<int, std::vector<cudaEvent_t>> idle;  // By device
};

EventPool& event_pool() {
  static EventPool pool;
  return pool;
}

}  // namespace

Stream::Stream(int device) : device_(device) {
  activate(device);
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "create a stream");
}

Stream::~Stream() {
  if (drain()) cudaStreamDestroy(handle_);
}

CUstream_st* Stream::handle() const {
  activate(device_);
  return handle_;
}

void Stream::synchronize() const {
  wait_until_done([stream = handle()] { return cudaStreamQuery(stream); });
}

bool Stream::drain() const noexcept {
  try {
    synchronize();
    return true;
  } catch (const GpuError& error) {
    // The failure is not cleared, so the next call that can throw reports it.
    return error.kind() != GpuError::Kind::stalled;
  } catch (...) {
    return false;
  }
}

Event::Event(int device) : device_(device) {
  const std::lock_guard lock(event_pool().mutex);
  std::vector<cudaEvent_t>& idle = event_pool().idle[device];
  if (idle.empty()) {
    activate(device);
    // Room for every event ever made, so that the destructor never allocates.
    idle.reserve(idle.capacity() + 1);
    check(cudaEventCreateWithFlags(&handle_, cudaEventDisableTiming), "create an event");
  } else {
    handle_ = idle.back();
    idle.pop_back();
  }
}

Event::~Event() {
  if (cudaEventQuery(handle_) != cudaSuccess) {
    cudaEventDestroy(handle_);  // Its next user would wait for this one's work
    return;
  }
  const std::lock_guard lock(event_pool().mutex);
  event_pool().idle[device_].push_back(handle_);
}

void Event::record(const Stream& stream) { check(cudaEventRecord(handle_, stream.handle()), "record an event"); }

void Event::wait() const {
  wait_until_done([this] { return cudaEventQuery(handle_); });
}

}  // namespace friedel::cuda
