#include "common/cuda/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "common/cuda/check.h"

namespace friedel::cuda {
namespace {

constexpr int oldest_architecture = 75;

struct Inventory {
  std::vector<int> cards;  // For each device
  std::string why_none;
};

std::string explain_start_failure(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    return fmt::format("the NVIDIA driver supports CUDA {}.{}, and this build needs {}.0 or later", driver / 1000,
                       driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  return cudaGetErrorString(status);
}

int architecture_of(int card) {
  int major = 0, minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, card);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, card);
  return 10 * major + minor;
}

Inventory take_inventory() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    return {{}, explain_start_failure(status)};
  }
  std::vector<int> cards;
  for (int card = 0; card < count; ++card) {
    if (architecture_of(card) >= oldest_architecture) cards.push_back(card);
  }
  if (cards.empty()) return {{}, "no card is of compute capability 7.5 (Turing) or later"};
  const char* logical = std::getenv("FRIEDEL_LOGICAL_GPUS");
  const std::size_t wanted = logical != nullptr ? std::clamp(std::atoi(logical), 1, 64) : cards.size();
  Inventory inventory;
  for (std::size_t device = 0; device < wanted; ++device) inventory.cards.push_back(cards[device % cards.size()]);
  return inventory;
}

const Inventory& inventory() {
  static const Inventory instance = take_inventory();
  return instance;
}

}  // namespace

GpuSurvey survey_devices() { return {static_cast<int>(inventory().cards.size()), inventory().why_none}; }

int card_of(int device) {
  const Inventory& found = inventory();
  if (found.cards.empty()) throw GpuError(GpuError::Kind::failed, "there is no usable GPU: " + found.why_none);
  return found.cards.at(device);
}

void activate(int device) { check(cudaSetDevice(card_of(device)), "start the GPU"); }

std::string device_name(int device) {
  cudaDeviceProp properties{};
  return cudaGetDeviceProperties(&properties, card_of(device)) == cudaSuccess ? properties.name : "GPU";
}

std::size_t free_memory(int device) {
  activate(device);
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "ask for the GPU's free memory");
  return free;
}

void clear_error_unless_lost() {
  if (inventory().cards.empty()) return;
  // A lost context fails every call, and other libraries report it as anything, out of memory included.
  if (const cudaError_t probe = cudaStreamQuery(cudaStreamPerThread); means_lost_context(probe)) check(probe, "");
  cudaGetLastError();
}

}  // namespace friedel::cuda
