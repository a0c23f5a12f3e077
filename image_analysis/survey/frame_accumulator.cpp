#include "image_analysis/survey/frame_accumulator.h"

#include "common/parallel.h"

namespace friedel {
namespace {

constexpr std::size_t pixels_in_task = 1 << 18;

// A fixed length lets the compiler use vectors. Frames are padded for it.
void add_stretch(std::uint16_t* __restrict sums, const std::uint16_t* __restrict codes) {
  for (std::size_t i = 0; i < FrameBatch::padding; ++i) sums[i] = add_to_group(sums[i], codes[i]);
}

class CpuFrameAccumulator final : public FrameAccumulator {
 public:
  CpuFrameAccumulator(std::size_t pixel_count, int groups)
      : pixel_count_(pixel_count),
        stride_(FrameBatch::stride_for(pixel_count)),
        groups_(groups),
        sums_(stride_ * groups) {}

  void add(const FrameView& frame, int group) override {
    parallel_blocks(pixel_count_, pixels_in_task, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; i += FrameBatch::padding) {
        add_stretch(&sums_[group * stride_ + i], frame.codes + i);
      }
    });
  }

  LargeArray<SurveyPixel> fold() override {
    LargeArray<SurveyPixel> pixels(pixel_count_);
    parallel_blocks(pixel_count_, pixels_in_task, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) pixels[i] = fold_groups(&sums_[i], stride_, groups_);
    });
    return pixels;
  }

 private:
  std::size_t pixel_count_, stride_;
  int groups_;
  LargeArray<std::uint16_t> sums_;
};

}  // namespace

std::unique_ptr<FrameAccumulator> make_frame_accumulator([[maybe_unused]] const Backend& backend,
                                                         std::size_t pixel_count, int groups) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_gpu_frame_accumulator(backend, pixel_count, groups);
#endif
  return std::make_unique<CpuFrameAccumulator>(pixel_count, groups);
}

}  // namespace friedel
