#include "common/cuda/device_buffer.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/survey/frame_accumulator.h"

namespace friedel {
namespace {

struct AddFrame {
  std::uint16_t* sums;
  const std::uint16_t* codes;
  __device__ void operator()(std::size_t i) const { sums[i] = add_to_group(sums[i], codes[i]); }
};

struct Fold {
  const std::uint16_t* sums;
  std::size_t stride;
  int groups;
  SurveyPixel* pixels;
  __device__ void operator()(std::size_t i) const { pixels[i] = fold_groups(sums + i, stride, groups); }
};

class GpuFrameAccumulator final : public FrameAccumulator {
 public:
  GpuFrameAccumulator(cuda::StreamRef stream, std::size_t pixel_count, int groups)
      : stream_(std::move(stream)), groups_(groups) {
    sums_.resize_and_zero(pixel_count * groups);
    folded_.resize(pixel_count);
  }

  void add(const FrameView& frame, int group) override {
    cuda::for_each(*stream_, "the accumulation of frames", folded_.size(),
                   AddFrame{sums_.data() + group * folded_.size(), frame.codes});
  }

  LargeArray<SurveyPixel> fold() override {
    cuda::for_each(*stream_, "the folding of frames", folded_.size(),
                   Fold{sums_.data(), folded_.size(), groups_, folded_.data()});
    LargeArray<SurveyPixel> pixels(folded_.size());
    folded_.download(pixels.span());
    return pixels;
  }

 private:
  cuda::StreamRef stream_;
  int groups_;
  cuda::DeviceBuffer<std::uint16_t> sums_{stream_, "accumulated frames"};
  cuda::DeviceBuffer<SurveyPixel> folded_{stream_, "the background image"};
};

}  // namespace

std::unique_ptr<FrameAccumulator> make_gpu_frame_accumulator(const Backend& backend, std::size_t pixel_count,
                                                             int groups) {
  return std::make_unique<GpuFrameAccumulator>(backend.stream(), pixel_count, groups);
}

}  // namespace friedel
