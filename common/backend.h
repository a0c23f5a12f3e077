#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/errors.h"
#include "common/warning.h"

namespace friedel {

namespace cuda {
class Stream;
}

/// Where a worker's engines run: on the CPU, or on one stream of one GPU. Copies share the stream, so one thread
/// at a time uses them.
class Backend {
 public:
  static Backend cpu() { return {}; }
  /// A new stream on that GPU. Throws GpuError.
  static Backend gpu(int device);

  bool is_gpu() const { return stream_ != nullptr; }
  const std::shared_ptr<cuda::Stream>& stream() const { return stream_; }
  /// Another stream on the same GPU, for work on another thread.
  Backend sibling() const;
  /// "cpu", or the card's name.
  std::string name() const;

 private:
  std::shared_ptr<cuda::Stream> stream_;
};

struct GpuSurvey {
  int count = 0;
  std::string why_none;
};

/// Starts CUDA on the first call.
GpuSurvey find_gpus();

/// What every handler of a GpuError calls before it falls back, retries or gives up. If the context is lost or the
/// stream stalled, it throws under the name of `stage`; only otherwise does it clear the error.
void recover_from(GpuError& error, const std::string& stage);

/// Runs `work` on `backend`. If the GPU fails and can go on, adds a cpu_fallback warning and runs `work` again on
/// the CPU, which gives the same result. `work` must therefore start from scratch each time.
void with_cpu_fallback(const Backend& backend, const std::string& stage, Warnings& warnings,
                       const std::function<void(const Backend&)>& work);

}  // namespace friedel
