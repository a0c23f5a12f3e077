#include "indexing/search/projection_engine.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "common/math/elementary.h"
#include "common/parallel.h"

#define POCKETFFT_NO_MULTITHREADING
#include <gemmi/third_party/pocketfft_hdronly.h>

namespace friedel::indexing {
namespace {

// Rows that lie a power of two apart would share their lines of the cache.
constexpr int row_floats = projection_bins + 16;

void add_projection(std::span<const SearchPoint> points, const SearchDirection direction, float* histogram) {
  for (const SearchPoint& point : points) histogram[projection_bin(point, direction)] += 1;
}

// With the directions' parts side by side, the compiler projects a point on all of them at once.
void add_projections(std::span<const SearchPoint> points, std::span<const SearchDirection> directions, float* rows) {
  constexpr std::size_t lanes = 8;
  std::size_t first = 0;
  for (; first + lanes <= directions.size(); first += lanes) {
    float x[lanes], y[lanes], z[lanes];
    for (std::size_t i = 0; i < lanes; ++i)
      std::tie(x[i], y[i], z[i]) = std::tie(directions[first + i].x, directions[first + i].y, directions[first + i].z);
    for (const SearchPoint point : points) {
      int bins[lanes];
      for (std::size_t i = 0; i < lanes; ++i) bins[i] = projection_bin(point, {x[i], y[i], z[i]});
#pragma GCC unroll 8
      for (std::size_t i = 0; i < lanes; ++i) rows[(first + i) * row_floats + bins[i]] += 1;
    }
  }
  for (; first < directions.size(); ++first) add_projection(points, directions[first], rows + first * row_floats);
}

class CpuProjectionEngine final : public ProjectionEngine {
 public:
  std::vector<BandPeak> run(std::span<const SearchPoint> points, std::span<const SearchDirection> directions) override {
    std::vector<BandPeak> peaks(directions.size() * frequency_bands);
    const float margin = fft_margin(static_cast<int>(points.size()));
    parallel_blocks(directions.size(), 64, [&](std::size_t begin, std::size_t end) {
      const std::size_t rows = end - begin;
      std::vector<float> histograms(rows * row_floats);
      std::vector<std::complex<float>> spectra(rows * spectrum_floats / 2);
      add_projections(points, directions.subspan(begin, rows), histograms.data());
      pocketfft::r2c<float>({rows, projection_bins}, {row_floats * sizeof(float), sizeof(float)},
                            {spectrum_floats * sizeof(float), 2 * sizeof(float)}, 1, pocketfft::FORWARD,
                            histograms.data(), spectra.data(), 1);
      for (std::size_t i = 0; i < rows; ++i) {
        const float* spectrum = reinterpret_cast<const float*>(spectra.data()) + i * spectrum_floats;
        for (int band = 0; band < frequency_bands; ++band) {
          peaks[(begin + i) * frequency_bands + band] = band_peak(spectrum, directions[begin + i], band, margin);
        }
      }
    });
    return peaks;
  }
};

Period exact_peak(std::span<const SearchPoint> points, const SearchDirection& direction, BandPeak peak) {
  static const auto roots = [] {
    std::array<math::SinCos, projection_bins> table{};
    for (int i = 0; i < projection_bins; ++i) table[i] = math::sincos(2 * math::pi * i / projection_bins);
    return table;
  }();
  std::array<float, projection_bins> histogram{};
  add_projection(points, direction, histogram.data());
  Period best{0, peak.first, 0};
  for (int frequency = peak.first; frequency <= peak.last; ++frequency) {
    double real = 0, imaginary = 0;
    for (int bin = 0; bin < projection_bins; ++bin) {
      const math::SinCos root = roots[bin * frequency % projection_bins];
      real += histogram[bin] * root.cos;
      imaginary += histogram[bin] * root.sin;
    }
    const double height = std::sqrt(real * real + imaginary * imaginary);
    if (height > best.height) best = {0, frequency, height};
  }
  return best;
}

// Every direction that could be among the highest `count`, whatever the FFT's rounding.
std::vector<int> shortlist(const std::vector<BandPeak>& peaks, int band, std::size_t count, float margin) {
  std::vector<float> heights;
  for (std::size_t i = band; i < peaks.size(); i += frequency_bands) heights.push_back(peaks[i].height);
  float cut = 0;
  if (heights.size() > count) {
    std::nth_element(heights.begin(), heights.begin() + count, heights.end(), std::greater{});
    cut = heights[count] - margin;
  }
  std::vector<int> listed;
  for (std::size_t i = 0; i < heights.size(); ++i) {
    const BandPeak& peak = peaks[i * frequency_bands + band];
    if (peak.last >= 0 && peak.height >= cut) listed.push_back(static_cast<int>(i));
  }
  return listed;
}

}  // namespace

std::unique_ptr<ProjectionEngine> make_projection_engine([[maybe_unused]] const Backend& backend) {
#if FRIEDEL_HAS_CUDA
  if (backend.is_gpu()) return make_cuda_projection_engine(backend);
#endif
  return std::make_unique<CpuProjectionEngine>();
}

std::vector<std::vector<Period>> strongest_periods(ProjectionEngine& engine, std::span<const SearchPoint> points,
                                                   std::span<const SearchDirection> directions, int count) {
  const std::vector<BandPeak> peaks = engine.run(points, directions);
  std::vector<std::vector<Period>> bands(frequency_bands);
  parallel_for(frequency_bands, [&](std::size_t band) {
    std::vector<Period>& periods = bands[band];
    for (const int i : shortlist(peaks, static_cast<int>(band), count, fft_margin(static_cast<int>(points.size())))) {
      periods.push_back(exact_peak(points, directions[i], peaks[i * frequency_bands + band]));
      periods.back().direction = i;
    }
    std::ranges::sort(periods, [](const Period& a, const Period& b) {
      return std::tie(b.height, a.direction) < std::tie(a.height, b.direction);
    });
    periods.resize(std::min<std::size_t>(periods.size(), count));
  });
  return bands;
}

}  // namespace friedel::indexing
