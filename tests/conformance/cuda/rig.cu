#include <algorithm>
#include <cstring>
#include <thread>

#include "common/cuda/check.h"
#include "common/cuda/device_table.h"
#include "common/cuda/host_memory.h"
#include "tests/conformance/cuda/rig.h"

namespace friedel::test {
namespace {

__global__ void trap_kernel() { __trap(); }

}  // namespace

Gate::Gate(const cuda::Stream& stream, std::chrono::milliseconds limit) {
  using Wait = std::function<void()>;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  auto* wait = new Wait([is_open = is_open_, deadline] {
    while (!*is_open && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    *is_open = true;
  });
  const auto call_once = [](void* function) { (*std::unique_ptr<Wait>(static_cast<Wait*>(function)))(); };
  cuda::check(cudaLaunchHostFunc(stream.handle(), call_once, wait), "close a gate");
}

Neighbour::Neighbour() {
  cuda::heir() = [this](cuda::Released released, std::function<void()> free) {
    take(released);
    frees_.push_back(std::move(free));
  };
}

Neighbour::~Neighbour() {
  cuda::heir() = {};
  gate_.reset();
  cudaDeviceSynchronize();
  // Left in the pool, a result would hide the same result being written again.
  for (const Taken& taken : taken_) fill(taken.released);
  for (const auto& free : frees_) free();
}

void Neighbour::hold(const cuda::Stream& stream, std::chrono::milliseconds limit) {
  stream.synchronize();
  gate_ = std::make_unique<Gate>(stream, limit);
}

void Neighbour::take(cuda::Released released) {
  took_early_ = took_early_ || is_holding();
  if (released.memory.empty()) return;
  if (holds_kernel_ && is_holding()) return taken_.push_back({released, read(released)});
  fill(released);
  taken_.push_back({released, {}});
}

void Neighbour::fill(cuda::Released released) const {
  if (released.on_host) {
    std::ranges::fill(released.memory, pattern);
  } else {
    cudaMemsetAsync(released.memory.data(), static_cast<int>(pattern), released.memory.size(), stream_.handle());
    cudaStreamSynchronize(stream_.handle());
  }
}

std::vector<std::byte> Neighbour::read(cuda::Released released) const {
  if (released.on_host) return {released.memory.begin(), released.memory.end()};
  std::vector<std::byte> copy(released.memory.size());
  cudaMemcpyAsync(copy.data(), released.memory.data(), copy.size(), cudaMemcpyDeviceToHost, stream_.handle());
  cuda::check(cudaStreamSynchronize(stream_.handle()), "read the pattern");
  return copy;
}

bool Neighbour::pattern_is_whole() const {
  if (gate_) gate_->open();
  cuda::check(cudaDeviceSynchronize(), "finish the held work");
  return std::ranges::all_of(taken_, [&](const Taken& taken) {
    const std::vector<std::byte> now = read(taken.released);
    const bool was_filled = taken.found.empty();
    if (was_filled) return now[0] == pattern && std::memcmp(now.data(), now.data() + 1, now.size() - 1) == 0;
    return std::memcmp(now.data(), taken.found.data(), now.size()) == 0;
  });
}

Injection::Injection(std::function<bool(cuda::Operation)> should_fail, cuda::Omission omission) {
  cuda::inject_failures(std::move(should_fail));
  cuda::omission() = omission;
}

Injection::~Injection() {
  cuda::inject_failures({});
  cuda::omission() = cuda::Omission::nothing;
}

Holdings::Holdings()
    : device_bytes(cuda::pool_counters(0).bytes_in_use),
      pinned_bytes(cuda::pinned_counters().bytes_in_use),
      tables(cuda::shared_table_count(0)) {}

void lose_context() {
  trap_kernel<<<1, 1, 0, cudaStreamPerThread>>>();
  cudaStreamSynchronize(cudaStreamPerThread);
}

}  // namespace friedel::test
