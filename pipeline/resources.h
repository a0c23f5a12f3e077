#pragma once

#include <chrono>
#include <cstddef>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "common/backend.h"

namespace friedel {

enum class DeviceChoice { automatic, cpu, gpu };

/// What a process has in common with other ranks of its job.
struct NodeShare {
  int threads = 0;                     ///< Its part of the cores; 0 for all that it may use
  int on_host = 1;                     ///< Ranks that share the memory
  int on_gpus = 1, place_on_gpus = 0;  ///< Ranks that see the same GPUs

  /// Its part of `count` GPUs: one at least.
  std::vector<int> gpus_among(int count) const;
};

/// None of these changes a result.
struct ResourceOptions {
  DeviceChoice device = DeviceChoice::automatic;
  std::optional<int> workers;
  std::optional<std::size_t> memory;  ///< Bytes for frames, on each GPU or else the host, and for reflections
  NodeShare share;
};

struct StartedGpus {
  std::vector<int> devices;
  std::string failure;  ///< Why a card that is there could not be started
};

/// For a program that makes one job and ends, before it has other threads. CUDA then opens one queue to each card and
/// not eight, which saves a tenth of a second at its start and its end together.
void prefer_quick_start();

/// The processors and memory of one job. CUDA starts in the background, so make this before reading headers.
class Resources {
 public:
  explicit Resources(const ResourceOptions& options);

  /// A new stream for each call, on the GPUs in turn; or the CPU. Throws GpuError if a GPU was demanded and none works.
  Backend backend(int worker = 0) const;
  /// The same for a stage outside the workers. If a card is there but no stream can be made, it gives the CPU and adds
  /// a warning.
  Backend backend(const std::string& stage, Warnings& warnings) const;
  /// Whether the other members would wait for CUDA.
  bool is_starting() const { return gpus_.wait_for(std::chrono::seconds(0)) != std::future_status::ready; }
  /// 0 on the CPU.
  int gpu_count() const { return static_cast<int>(gpus_.get().devices.size()); }
  int workers() const;
  /// What the workers on one GPU, or all those on the CPU, may use together.
  std::size_t memory_budget() const;
  /// What that would be without a GPU.
  std::size_t host_memory_budget() const;
  /// What arrays of reflections may take on the host.
  std::size_t reflection_budget() const;
  /// Whether it has GPUs, and another process may use them too.
  bool can_share_gpus() const;
  /// On the first GPU.
  std::size_t gpu_memory_in_use() const;
  /// Gives up what the pools hold for later work, on the GPUs and for copies to them.
  void release_idle_memory() const;
  /// The same on the GPUs alone.
  void release_gpu_memory() const;
  /// For when the other ranks have no more work. --workers still holds.
  void take_all_cores() const;

 private:
  std::optional<std::size_t> memory_;
  int workers_;  ///< 0 unless the user chose
  NodeShare share_;
  std::shared_future<StartedGpus> gpus_;
};

}  // namespace friedel
