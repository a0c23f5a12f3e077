#include "common/cuda/device.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "common/cuda/check.h"
#include "common/gpu_choice.h"

namespace friedel::cuda {
namespace {

int capability_of(int card) {
  int major = 0, minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, card);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, card);
  return 10 * major + minor;
}

DriverAnswers ask_driver() {
  DriverAnswers answers{.runtime_version = CUDART_VERSION};
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaDriverGetVersion(&answers.driver_version);
    answers.start_failure = cudaGetErrorString(status);
    return answers;
  }
  for (int card = 0; card < count; ++card) answers.capabilities.push_back(capability_of(card));
  return answers;
}

// With a card for each device.
CardChoice take_inventory() {
  CardChoice usable = choose_cards(ask_driver());
  const std::vector<int>& cards = usable.cards;
  if (cards.empty()) return usable;
  const char* logical = std::getenv("FRIEDEL_LOGICAL_GPUS");
  const std::size_t wanted = logical != nullptr ? std::clamp(std::atoi(logical), 1, 64) : cards.size();
  CardChoice inventory;
  for (std::size_t device = 0; device < wanted; ++device) inventory.cards.push_back(cards[device % cards.size()]);
  return inventory;
}

const CardChoice& inventory() {
  static const CardChoice instance = take_inventory();
  return instance;
}

}  // namespace

GpuSurvey survey_devices() { return {static_cast<int>(inventory().cards.size()), inventory().why_none}; }

int card_of(int device) {
  const CardChoice& found = inventory();
  if (found.cards.empty()) throw GpuError(GpuError::Kind::failed, "there is no usable GPU: " + found.why_none);
  return found.cards.at(device);
}

void activate(int device) { check(cudaSetDevice(card_of(device)), "start the GPU"); }

std::string device_name(int device) {
  cudaDeviceProp properties{};
  return cudaGetDeviceProperties(&properties, card_of(device)) == cudaSuccess ? properties.name : "GPU";
}

bool admits_other_processes(int device) {
  int mode = cudaComputeModeProhibited;
  cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, card_of(device));
  return mode == cudaComputeModeDefault;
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
