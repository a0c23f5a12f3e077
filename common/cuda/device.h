#pragma once

#include <cstddef>
#include <string>

#include "common/backend.h"

// Devices are numbered as Friedel uses them. FRIEDEL_LOGICAL_GPUS=N presents the visible cards as N devices, each
// with its own pool and tables, so that work on several GPUs can be tested on one.
namespace friedel::cuda {

GpuSurvey survey_devices();
std::string device_name(int device);
/// CUDA's own number for the card behind a device.
int card_of(int device);
/// Makes the device the calling thread's current one.
void activate(int device);
/// False for a card in exclusive mode, as clusters may set it, or if the driver does not say.
bool admits_other_processes(int device);
/// What the card has free, in bytes.
std::size_t free_memory(int device);

/// The only function that clears a CUDA error. Throws GpuError instead if the context is lost.
void clear_error_unless_lost();

}  // namespace friedel::cuda
