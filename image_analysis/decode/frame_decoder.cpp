#include "image_analysis/decode/frame_decoder.h"

#include <algorithm>

#include "common/codec/codec.h"
#include "common/host_array.h"
#include "image_analysis/decode/preprocess.h"

namespace friedel {
namespace {

constexpr std::size_t cached_pixels = 4'000'000;

class CpuFrameDecoder final : public FrameDecoder {
 public:
  explicit CpuFrameDecoder(DecodeInput input) : input_(std::move(input)) {}

  void set_preprocessing(const PixelRules& rules, const MaskTable& mask) override {
    input_.rules = rules;
    input_.mask = mask;
  }

  FrameBatch decode(int first_frame, int count) override {
    const std::size_t stride = FrameBatch::stride_for(input_.pixel_count());
    if (codes_.size() < stride * count) codes_ = FrameArray<std::uint16_t>(stride * count);
    if (input_.rules.has_large_counts && large_counts_.size() < stride * count)
      large_counts_ = sparse_frame_array<std::uint32_t>(stride * count);
    for (int i = 0; i < count; ++i) {
      decode_one(
          first_frame + i,
          {codes_.data() + i * stride, input_.rules.has_large_counts ? large_counts_.data() + i * stride : nullptr,
           reinterpret_cast<const std::uint8_t*>(input_.mask.values().data()), input_.pixel_count() > cached_pixels});
    }
    return {{codes_.data(), large_counts_.data(), input_.width, input_.height}, stride, first_frame, count};
  }

  DecodeReport report() override { return report_; }

 private:
  void decode_one(int frame, const FrameTarget& target) {
    try {
      StoredFrame stored = input_.frames->read(frame, stored_);
      while (stored.size > stored_.size()) {
        stored_.resize(stored.size + stored.size / 8);
        stored = input_.frames->read(frame, stored_);
      }
      if (stored.encoding != Encoding::missing) {
        return decode_pieces(stored.encoding, std::span(stored_).first(stored.size), bytes_per_pixel(input_.rules.type),
                             input_.pixel_count(), [&](std::size_t first, std::span<const std::byte> piece) {
                               preprocess(input_.rules, piece, first, target);
                             });
      }
      report_.missing_frames.insert(frame);
    } catch (const CorruptDataError&) {
      report_.corrupt_frames.insert(frame);
    }
    std::fill_n(target.codes, input_.pixel_count(), pixel_code::masked);
  }

  DecodeInput input_;
  std::vector<std::byte> stored_;
  FrameArray<std::uint16_t> codes_;
  FrameArray<std::uint32_t> large_counts_;
  DecodeReport report_;
};

}  // namespace

std::unique_ptr<FrameDecoder> make_frame_decoder([[maybe_unused]] const Backend& backend, const DecodeInput& input,
                                                 [[maybe_unused]] std::size_t resident_bytes) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_gpu_frame_decoder(backend, input, resident_bytes);
#endif
  return std::make_unique<CpuFrameDecoder>(input);
}

}  // namespace friedel
