#include "common/cuda/device_table.h"
#include "common/cuda/launch.cuh"
#include "image_analysis/decode/array_loader.h"

namespace friedel {
namespace {

struct PreprocessPixel {
  const std::uint8_t* stored;
  PixelRules rules;
  FrameTarget target;

  __device__ void operator()(std::size_t pixel) const {
    const int size = bytes_per_pixel(rules.type);
    target.store(rules, pixel, little_endian(stored + pixel * size, size));
  }
};

class GpuArrayLoader final : public ArrayLoader {
 public:
  GpuArrayLoader(cuda::StreamRef stream, Detector detector, const MaskTable& mask)
      : stream_(std::move(stream)), detector_(std::move(detector)), mask_(stream_, mask, "the pixel mask") {}

  FrameBatch load(const PixelArray& array, int first_frame, int count) override {
    const PixelRules rules(detector_, array.type);
    const std::size_t pixels = detector_.pixel_count(), stride = FrameBatch::stride_for(pixels);
    if (codes_.size() < stride * count) codes_.resize_and_zero(stride * count);  // Vector loads read the padding
    if (rules.has_large_counts) large_counts_.resize(stride * count);
    std::uint32_t* const large_counts = rules.has_large_counts ? large_counts_.data() : nullptr;
    for (int i = 0; i < count; ++i) {
      const std::byte* stored = array.frame(first_frame + i);
      if (!array.on_gpu) {
        uploaded_.upload({stored, pixels * bytes_per_pixel(array.type)});
        stored = uploaded_.data();
      }
      const FrameTarget target{codes_.data() + i * stride,
                               large_counts != nullptr ? large_counts + i * stride : nullptr,
                               reinterpret_cast<const std::uint8_t*>(mask_.data())};
      cuda::for_each(*stream_, "preprocessing", pixels,
                     PreprocessPixel{reinterpret_cast<const std::uint8_t*>(stored), rules, target});
    }
    return {{codes_.data(), large_counts, detector_.width, detector_.height}, stride, first_frame, count};
  }

 private:
  cuda::StreamRef stream_;
  Detector detector_;
  cuda::DeviceTable<std::uint32_t> mask_;
  cuda::DeviceBuffer<std::byte> uploaded_{stream_, "a frame from the host"};
  cuda::DeviceBuffer<std::uint16_t> codes_{stream_, "preprocessed frames"};
  cuda::DeviceBuffer<std::uint32_t> large_counts_{stream_, "preprocessed frames"};
};

}  // namespace

std::unique_ptr<ArrayLoader> make_gpu_array_loader(const Backend& backend, const Detector& detector,
                                                   const MaskTable& mask) {
  return std::make_unique<GpuArrayLoader>(backend.stream(), detector, mask);
}

}  // namespace friedel
