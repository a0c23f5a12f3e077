#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

#include "common/errors.h"

namespace friedel::cuda {

/// Whether a status means that the context is gone for good, as after a kernel's fault.
bool means_lost_context(cudaError_t status);

/// Throws GpuError unless `status` is success. `action` completes "could not ...".
void check(cudaError_t status, std::string_view action);

}  // namespace friedel::cuda
