#include "image_analysis/azimuthal/azimuthal_integrator.h"

#include <algorithm>

namespace friedel {
namespace {

struct AddTo {
  BinSums* sums;
  void operator()(int bin, int word, std::int64_t term) const { sums[bin].words[word] += term; }
};

// Flattened, and with its own copy of the pass, the loop keeps all that it needs in registers.
template <bool Spread>
[[gnu::flatten]] void add_pixels(const FramePass pass, std::size_t pixels, const AddTo add) {
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    if constexpr (Spread) {
      pass.add_spread(pixel, add);
    } else {
      pass.add_counts(pixel, add);
    }
  }
}

class CpuAzimuthalIntegrator final : public AzimuthalIntegrator {
 public:
  CpuAzimuthalIntegrator(BinTable table, AzimuthalPasses passes)
      : table_(std::move(table)), view_(table_.view()), passes_(passes), packed_(view_.bin_count + 1) {}

  void integrate(const FrameBatch& batch) override {
    const std::size_t bins = view_.bin_count;
    sums_.resize(bins * batch.count);
    for (int i = 0; i < batch.count; ++i) integrate_one(batch[i], std::span(sums_).subspan(i * bins, bins));
  }

  std::span<const BinSums> sums() override { return sums_; }

 private:
  void integrate_one(const FrameView& frame, std::span<BinSums> sums) {
    const std::size_t pixels = frame.index(0, frame.height);
    const AddTo add{sums.data()};
    if (passes_.needs_windows()) windows_.assign(sums.size(), {});
    const auto values = [&](std::size_t bin) { return values_of(sums[bin], view_.totals[bin], view_.scales); };
    const auto lost = [&] {
      std::uint64_t shares = 0;
      for (const BinSums& bin : sums) shares += bin.words[bin_sum::shares];
      return shares;
    };
    const auto count = [&](bool clipping) {
      const std::uint64_t lost_before = clipping ? lost() : 0;
      std::ranges::fill(sums, BinSums{});
      const FramePass pass{view_, frame, clipping ? windows_.data() : nullptr};
      if (!clipping && packed_sum::suits(view_)) {
        add_packed(pass, pixels, add);
      } else {
        add_pixels<false>(pass, pixels, add);
      }
      return !clipping || lost() != lost_before;
    };
    const auto measure = [&] {
      for (std::size_t bin = 0; bin < sums.size(); ++bin) centre_window(windows_[bin], values(bin));
      add_pixels<true>({view_, frame, windows_.data()}, pixels, add);
    };
    passes_.run(count, measure, [&] {
      for (std::size_t bin = 0; bin < sums.size(); ++bin)
        narrow_window(windows_[bin], values(bin), passes_.clip_sigmas);
    });
  }

  void add_packed(const FramePass& pass, std::size_t pixels, AddTo add) {
    const std::uint16_t *const codes = pass.frame.codes, *const bins = view_.bins;
    std::uint64_t* const packed = packed_.data();
    for (std::size_t begin = 0; begin < pixels; begin += packed_sum::most_pixels) {
      const std::size_t end = std::min(begin + packed_sum::most_pixels, pixels);
      std::ranges::fill(packed_, 0);
      for (std::size_t pixel = begin; pixel < end; ++pixel) {
        if (codes[pixel] < pixel_code::large) [[likely]] {
          packed[bins[pixel]] += packed_sum::term(codes[pixel]);
        } else {
          pass.add_counts(pixel, add);
        }
      }
      for (int bin = 0; bin < view_.bin_count; ++bin) packed_sum::unpack(bin, packed[bin], add);
    }
  }

  BinTable table_;
  BinTableView view_;
  AzimuthalPasses passes_;
  std::vector<std::uint64_t> packed_;  // With one more for the pixels in no bin
  std::vector<BinWindow> windows_;
  std::vector<BinSums> sums_;
};

}  // namespace

std::unique_ptr<AzimuthalIntegrator> make_azimuthal_integrator([[maybe_unused]] const Backend& backend,
                                                               const BinTable& table, AzimuthalPasses passes) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_gpu_azimuthal_integrator(backend, table, passes);
#endif
  return std::make_unique<CpuAzimuthalIntegrator>(table, passes);
}

}  // namespace friedel
