#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <string>

#include "common/cuda/check.h"
#include "common/cuda/fault_seam.h"
#include "common/cuda/stream.h"

namespace friedel::cuda {

struct Grid {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
};

constexpr unsigned blocks_for(std::size_t count, std::size_t per_block) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

/// Queues a kernel, unless the grid is empty. `name` stands in errors.
template <class... Parameters, class... Arguments>
void launch(const Stream& stream, const char* name, Grid grid, void (*kernel)(Parameters...),
            const Arguments&... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.shared_bytes, stream.handle(), nullptr, 0};
  const cudaError_t status = attempt({Operation::Kind::launch, name, &stream}, cudaErrorLaunchOutOfResources,
                                     [&] { return cudaLaunchKernelEx(&config, kernel, arguments...); });
  if (status != cudaSuccess) check(status, std::string("launch ") + name);
}

template <class Body>
__global__ void for_each_kernel(std::size_t count, Body body) {
  const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) body(index);
}

/// Queues `body(i)` for each i below `count`, a thread each: the GPU's twin of parallel_for.
template <class Body>
void for_each(const Stream& stream, const char* name, std::size_t count, const Body& body) {
  constexpr unsigned threads = 128;
  launch(stream, name, {blocks_for(count, threads), threads}, for_each_kernel<Body>, count, body);
}

}  // namespace friedel::cuda
