#include "common/cuda/device_buffer.h"
#include "common/cuda/launch.cuh"
#include "indexing/stills/orientation_engine.h"

namespace friedel::indexing {
namespace {

class CudaOrientationEngine final : public OrientationEngine {
 public:
  explicit CudaOrientationEngine(const cuda::StreamRef& stream)
      : stream_(stream),
        table_(stream, "the directions of a search for orientations"),
        tasks_(stream, "the spots of a search for orientations"),
        vectors_(stream, "the vectors of a search for orientations"),
        orientations_(stream, "the orientations of stills") {
    table_.upload(search_directions().values());
  }

  std::vector<Orientation> run(std::span<const OrientationTask> tasks) override {
    if (tasks.empty()) return {};
    tasks_.upload(tasks);
    vectors_.resize(tasks.size() * search_bands);
    orientations_.resize(tasks.size() * orientations_per_task);
    cuda::for_each(*stream_, "the search for an axis", vectors_.size(),
                   SearchBand{tasks_.data(), table_.data(), vectors_.data()});
    cuda::for_each(*stream_, "the turning of a cell", orientations_.size(),
                   TurnCell{tasks_.data(), table_.data(), vectors_.data(), orientations_.data()});
    return orientations_.download();
  }

 private:
  cuda::StreamRef stream_;
  cuda::DeviceBuffer<ShortVector> table_;
  cuda::DeviceBuffer<OrientationTask> tasks_;
  cuda::DeviceBuffer<ScoredVector> vectors_;
  cuda::DeviceBuffer<Orientation> orientations_;
};

}  // namespace

std::unique_ptr<OrientationEngine> make_cuda_orientation_engine(const Backend& backend) {
  return std::make_unique<CudaOrientationEngine>(backend.stream());
}

}  // namespace friedel::indexing
