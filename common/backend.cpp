#include "common/backend.h"

#include <fmt/format.h>

#if FRIEDEL_HAS_CUDA
#include "common/cuda/device.h"
#include "common/cuda/stream.h"
#endif

namespace friedel {

#if FRIEDEL_HAS_CUDA

Backend Backend::gpu(int device) {
  Backend backend;
  backend.stream_ = std::make_shared<cuda::Stream>(device);
  return backend;
}

Backend Backend::sibling() const { return is_gpu() ? gpu(stream_->device()) : cpu(); }
std::string Backend::name() const { return is_gpu() ? cuda::device_name(stream_->device()) : "cpu"; }
GpuSurvey find_gpus() { return cuda::survey_devices(); }

void recover_from(GpuError& error, const std::string& stage) {
  error.blame(stage);
  cuda::clear_error_unless_lost(error);
}

#else

Backend Backend::gpu(int /*device*/) { throw GpuError(GpuError::Kind::failed, find_gpus().why_none); }
Backend Backend::sibling() const { return cpu(); }
std::string Backend::name() const { return "cpu"; }
GpuSurvey find_gpus() { return {0, "this build of Friedel has no GPU code"}; }
void recover_from(GpuError& error, const std::string& stage) { error.blame(stage); }

#endif

void with_cpu_fallback(const Backend& backend, const std::string& stage, Warnings& warnings,
                       const std::function<void(const Backend&)>& work) {
  try {
    return work(backend);
  } catch (GpuError& error) {
    recover_from(error, stage);
    warnings.push_back({"cpu_fallback", fmt::format("{} ran on the CPU: {}", stage, error.what())});
  }
  work(Backend::cpu());
}

}  // namespace friedel
