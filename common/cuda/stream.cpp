#include "common/cuda/stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "common/cuda/check.h"
#include "common/cuda/device.h"
#include "common/cuda/fault_seam.h"

namespace friedel::cuda {
namespace {

using Clock = std::chrono::steady_clock;

// After one stall no wait begins: each of an engine's destructors would take the whole limit again.
std::atomic<bool> has_stalled = false;

// CUDA's own waits have no limit, so poll: eagerly at first, as most waits are short.
template <class Query>
void wait_until_done(const Query& query) {
  constexpr Clock::duration longest_step = std::chrono::milliseconds(100);  // The job was suspended for the rest
  Clock::duration waited{};
  for (auto last = Clock::now(); !has_stalled;) {
    if (const cudaError_t status = query(); status != cudaErrorNotReady) {
      return check(status, "finish the GPU's queued work");
    }
    const auto now = Clock::now();
    waited += std::min(now - std::exchange(last, now), longest_step);
    if (waited < std::chrono::microseconds(150)) {
      std::this_thread::yield();
    } else if (waited < std::chrono::duration<double>(stall_limit())) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    } else {
      has_stalled = true;
    }
  }
  throw GpuError(GpuError::Kind::stalled,
                 fmt::format("the GPU stalled: queued work did not end in {:g} s", stall_limit()));
}

struct EventPool {
  std::mutex mutex;
  std::map<int, std::vector<cudaEvent_t>> idle;  // By device
  std::size_t made = 0;
};

EventPool& event_pool() {
  static EventPool pool;
  return pool;
}

}  // namespace

Stream::Stream(int device) : device_(device) {
  activate(device);
  check(attempt({Operation::Kind::stream, "a stream", nullptr}, cudaErrorMemoryAllocation,
                [&] { return cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking); }),
        "create a stream");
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
  if (omission() == Omission::drains) return true;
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
    ++event_pool().made;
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
  if (omission() == Omission::event_waits) return;
  wait_until_done([this] { return cudaEventQuery(handle_); });
}

std::size_t events_made() {
  const std::lock_guard lock(event_pool().mutex);
  return event_pool().made;
}

}  // namespace friedel::cuda
