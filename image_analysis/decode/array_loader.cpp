#include "image_analysis/decode/array_loader.h"

#include "common/host_array.h"
#include "common/parallel.h"
#include "image_analysis/decode/preprocess.h"

namespace friedel {
namespace {

class CpuArrayLoader final : public ArrayLoader {
 public:
  CpuArrayLoader(Detector detector, MaskTable mask) : detector_(std::move(detector)), mask_(std::move(mask)) {}

  FrameBatch load(const PixelArray& array, int first_frame, int count) override {
    const PixelRules rules(detector_, array.type);
    const std::size_t pixels = detector_.pixel_count(), stride = FrameBatch::stride_for(pixels);
    const std::size_t pixel_bytes = bytes_per_pixel(array.type);
    if (codes_.size() < stride * count) {
      large_counts_ = sparse_frame_array<std::uint32_t>(stride * count);
      codes_ = FrameArray<std::uint16_t>(stride * count);
    }
    for (int i = 0; i < count; ++i) {
      const FrameTarget target{codes_.data() + i * stride, large_counts_.data() + i * stride,
                               reinterpret_cast<const std::uint8_t*>(mask_.values().data())};
      parallel_blocks(pixels, 1 << 18, [&](std::size_t begin, std::size_t end) {
        const std::byte* stored = array.frame(first_frame + i) + begin * pixel_bytes;
        preprocess(rules, {stored, (end - begin) * pixel_bytes}, begin, target);
      });
    }
    const std::uint32_t* large_counts = rules.has_large_counts ? large_counts_.data() : nullptr;
    return {{codes_.data(), large_counts, detector_.width, detector_.height}, stride, first_frame, count};
  }

 private:
  Detector detector_;
  MaskTable mask_;
  FrameArray<std::uint16_t> codes_;
  FrameArray<std::uint32_t> large_counts_;
};

}  // namespace

std::unique_ptr<ArrayLoader> make_array_loader([[maybe_unused]] const Backend& backend, const Detector& detector,
                                               const MaskTable& mask) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_gpu_array_loader(backend, detector, mask);
#endif
  return std::make_unique<CpuArrayLoader>(detector, mask);
}

}  // namespace friedel
