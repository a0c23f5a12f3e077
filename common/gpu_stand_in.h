#pragma once

namespace friedel {

/// Takes the place of the CUDA layer, so that the handling of its failures is tested where there is no GPU.
/// While one lives, there seems to be one GPU, whose engines are the CPU's. Make it only while no job runs.
class GpuStandIn {
 public:
  GpuStandIn();
  virtual ~GpuStandIn();
  GpuStandIn(const GpuStandIn&) = delete;
  GpuStandIn& operator=(const GpuStandIn&) = delete;

  /// Called from any thread, wherever a GPU could fail. It fails by throwing GpuError.
  virtual void operate() = 0;
  /// As cuda::clear_error_unless_lost.
  virtual void clear_error_unless_lost() = 0;
};

bool has_gpu_stand_in();
/// Marks a point at which a GPU could fail. It does nothing without a stand-in.
void gpu_may_fail_here();

}  // namespace friedel
