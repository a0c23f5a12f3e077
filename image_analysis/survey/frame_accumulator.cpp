#include "image_analysis/survey/frame_accumulator.h"

#include "common/parallel.h"
#include "image_analysis/survey/survey_sums.h"

namespace friedel {
namespace {

constexpr std::size_t pixels_in_task = 1 << 18;

class CpuFrameAccumulator final : public FrameAccumulator {
 public:
  CpuFrameAccumulator(int width, int height, int groups)
      : pixel_count_(static_cast<std::size_t>(width) * height),
        stride_(FrameBatch::stride_for(pixel_count_)),
        block_count_(survey_block_count(width, height)),
        groups_(groups),
        sums_(stride_ * groups),
        block_sums_(block_count_ * most_survey_frames) {}

  void add(const FrameView& frame, int group) override {
    parallel_blocks(pixel_count_, pixels_in_task, [&](std::size_t begin, std::size_t end) {
      add_to_groups({&sums_[group * stride_ + begin], end - begin}, frame.codes + begin);
    });
    const int columns = frame.width / survey_block_size;
    std::uint16_t* blocks = block_sums_.data() + block_count_ * frames_++;
    parallel_blocks(frame.height / survey_block_size, 64, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row)
        sum_block_row(frame, static_cast<int>(row), blocks + row * columns);
    });
  }

  FoldedFrames fold() override {
    FoldedFrames folded{HostArray<SurveyPixel>(pixel_count_), HostArray<std::uint32_t>(block_count_)};
    parallel_blocks(pixel_count_, pixels_in_task, [&](std::size_t begin, std::size_t end) {
      fold_pixels(&sums_[begin], stride_, groups_, std::span(folded.pixels).subspan(begin, end - begin));
    });
    parallel_blocks(block_count_, pixels_in_task / 16, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) folded.blocks[i] = fold_block(&block_sums_[i], block_count_, frames_);
    });
    return folded;
  }

 private:
  std::size_t pixel_count_, stride_, block_count_;
  int groups_, frames_ = 0;
  FrameArray<std::uint16_t> sums_, block_sums_;
};

}  // namespace

std::unique_ptr<FrameAccumulator> make_frame_accumulator([[maybe_unused]] const Backend& backend, int width, int height,
                                                         int groups) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_gpu_frame_accumulator(backend, width, height, groups);
#endif
  return std::make_unique<CpuFrameAccumulator>(width, height, groups);
}

}  // namespace friedel
