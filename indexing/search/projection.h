#pragma once

#include <cmath>

#include "common/portable.h"

// The arithmetic of the 1-D FFT search (Steller, Bolotovsky and Rossmann 1997), shared by both back ends.
// Reciprocal lattice points that are projected on a real lattice vector fall on evenly spaced planes.
namespace friedel::indexing {

inline constexpr int projection_bins = 512;
inline constexpr int spectrum_floats = projection_bins + 2;
/// Directions in one run of an engine.
inline constexpr int direction_batch = 8192;

/// Each octave of frequencies has its own peak, so that the broad peaks of short axes cannot crowd out a long one.
inline constexpr int frequency_bands = 4;
FRIEDEL_HD constexpr int band_end(int band) { return 24 << band; }

/// In bins, and less than half of projection_bins long.
struct SearchPoint {
  float x, y, z;
};

struct SearchDirection {
  float x, y, z;
  /// Only these frequencies are looked at. Lower ones show the outline of the points, not their spacing.
  int lowest_frequency, highest_frequency;
};

/// The highest amplitude of a band, and the range of frequencies that come within the FFT's margin of it.
struct BandPeak {
  float height = 0;
  short first = 0, last = -1;
};

/// Far above the rounding error of a single-precision FFT of that many unit counts.
FRIEDEL_HD constexpr float fft_margin(int point_count) { return 1e-4F * static_cast<float>(point_count); }

FRIEDEL_HD inline int projection_bin(SearchPoint point, const SearchDirection& direction) {
  return static_cast<int>(point.x * direction.x + point.y * direction.y + point.z * direction.z + 256.5F);
}

/// `spectrum` holds a real and an imaginary part for each frequency.
FRIEDEL_HD inline BandPeak band_peak(const float* spectrum, const SearchDirection& direction, int band, float margin) {
  const int band_begin = band == 0 ? 1 : band_end(band - 1);
  const int begin = direction.lowest_frequency > band_begin ? direction.lowest_frequency : band_begin;
  const int end = direction.highest_frequency < band_end(band) ? direction.highest_frequency + 1 : band_end(band);
  const auto power = [&](int k) {
    return spectrum[2 * k] * spectrum[2 * k] + spectrum[2 * k + 1] * spectrum[2 * k + 1];
  };
  float highest = 0;
  for (int k = begin; k < end; ++k) highest = power(k) > highest ? power(k) : highest;
  BandPeak peak{std::sqrt(highest)};
  const float near = peak.height > margin ? (peak.height - margin) * (peak.height - margin) : 0;
  for (int k = begin; k < end; ++k) {
    if (power(k) < near) continue;
    if (peak.last < 0) peak.first = static_cast<short>(k);
    peak.last = static_cast<short>(k);
  }
  return peak;
}

}  // namespace friedel::indexing
