#pragma once

#include <cmath>
#include <cstdint>

#include "common/math/elementary.h"
#include "image_analysis/frame_batch.h"

// The arithmetic of azimuthal integration. A pixel with the counts r, the dark value d and the normalisation n gives
// the share c to a bin, whose intensity is Σc(r - d) / Σcn. All sums are integers, so their order does not matter.
//
// No sum overflows. A bin has at most 2^L shares, where L <= 27 since an image has no more pixels and a pixel gives
// one share to a bin. So it is enough that no term passes 2^(62 - L):
//  - c <= 1. Preprocessing makes counts above 2^24 overloads, and the table refuses larger dark values. Terms in r
//    and d have a scale of at most 2^(38 - L).
//  - Terms in n are relative to the largest n, and have the scale 2^(62 - L).
//  - A deviation is capped at 2^25, and its square is cut into two terms of at most 2^35 <= 2^(62 - L).
// Sums over frames and sectors are taken in 128 bits.
namespace friedel {

namespace bin_sum {
enum Word {
  signal,   ///< Σcr
  photons,  ///< Σc²r, over r > 0
  empties,  ///< Σc², over r <= 0
  /// Σc²(r - d - n intensity)², in two parts.
  spread_high,
  spread_low,
  // These do not depend on the counts. The table has them for all its pixels, so a frame only sums the few that it
  // loses: those that it masks, overloads or clips.
  shares,
  shares_squared,
  norm,  ///< Σcn
  norm_squared,
  dark,           ///< Σcd
  dark_variance,  ///< Σc²d, over d > 0
  overloads,      ///< Their number
  word_count
};
inline constexpr double high_unit = 0x1p15, low_scale = 0x1p20, largest_deviation = 0x1p25;
}  // namespace bin_sum

template <class Integer>
struct BasicBinSums {
  Integer words[bin_sum::word_count] = {};

  bool operator==(const BasicBinSums&) const = default;
};
using BinSums = BasicBinSums<std::int64_t>;

/// Of the fixed-point sums.
struct BinScales {
  int share_bits = 0;  ///< A whole pixel is 1 << share_bits
  double share = 1;    ///< The inverse of that
  double dark = 1, norm = 1, norm_squared = 1;
};

/// A BinTable, in the memory of one back end.
struct BinTableView {
  int bin_count = 0;
  /// For each share. Without splitting a pixel is one share, and has `bin_count` if it is in no bin.
  const std::uint16_t* bins = nullptr;
  /// Only with splitting: the first share of each pixel, and the size of each share.
  const std::uint32_t *starts = nullptr, *weights = nullptr;
  const float *norms = nullptr, *darks = nullptr;  ///< For each pixel; `darks` may be null
  const BinSums* totals = nullptr;
  BinScales scales;
  int zero_code = 0;  ///< Stands for no counts, so that lower codes are negative counts

  FRIEDEL_HD double dark(std::size_t pixel) const { return darks != nullptr ? darks[pixel] : 0; }
  FRIEDEL_HD double fraction(std::int64_t weight) const { return static_cast<double>(weight) * scales.share; }
  FRIEDEL_HD std::int64_t squared(std::int64_t weight) const {
    return (weight * weight + (std::int64_t{1} << scales.share_bits) / 2) >> scales.share_bits;
  }
  /// Calls `visit(bin, weight)`.
  template <class Visit>
  FRIEDEL_HD void for_each_share(std::size_t pixel, const Visit& visit) const {
    if (starts == nullptr) {
      if (bins[pixel] != bin_count) visit(bins[pixel], 1);
      return;
    }
    for (std::uint32_t share = starts[pixel]; share < starts[pixel + 1]; ++share) visit(bins[share], weights[share]);
  }
};

/// The intensities that clipping has left to a bin's pixels, and their mean.
struct BinWindow {
  double low = -math::infinity, high = math::infinity, mean = 0;
};

/// A bin's sums as real numbers, over the pixels that it kept.
struct BinValues {
  double signal = 0;  ///< Less the dark
  double photons = 0, empties = 0, dark_variance = 0, spread = 0;
  double shares = 0, shares_squared = 0, norm = 0, norm_squared = 0;
};

/// `all` has the table's totals for the bins and frames that `sums` is over.
template <class Integer>
FRIEDEL_HD BinValues values_of(const BasicBinSums<Integer>& sums, const BasicBinSums<Integer>& all, BinScales scales) {
  using namespace bin_sum;
  const double share = scales.share;
  const auto summed = [&](Word word) { return static_cast<double>(sums.words[word]); };
  const auto kept = [&](Word word) { return static_cast<double>(all.words[word] - sums.words[word]); };
  return {summed(signal) * share - kept(dark) / scales.dark,
          summed(photons) * share,
          summed(empties) * share,
          kept(dark_variance) / scales.dark,
          summed(spread_high) * high_unit + summed(spread_low) / low_scale,
          kept(shares) * share,
          kept(shares_squared) * share,
          kept(norm) / scales.norm,
          kept(norm_squared) / scales.norm_squared};
}

FRIEDEL_HD inline std::int64_t to_fixed(double value) { return static_cast<std::int64_t>(std::rint(value)); }

// Below, `add(bin, word, term)` adds to a sum.

template <class Add>
FRIEDEL_HD void lose_share(const BinTableView& table, std::size_t pixel, int bin, std::int64_t weight, const Add& add) {
  const double fraction = table.fraction(weight), norm = fraction * table.norms[pixel], dark = table.dark(pixel);
  add(bin, bin_sum::shares, weight);
  add(bin, bin_sum::shares_squared, table.squared(weight));
  add(bin, bin_sum::norm, to_fixed(norm * table.scales.norm));
  add(bin, bin_sum::norm_squared, to_fixed(norm * norm * table.scales.norm_squared));
  if (dark != 0) add(bin, bin_sum::dark, to_fixed(fraction * dark * table.scales.dark));
  if (dark > 0) add(bin, bin_sum::dark_variance, to_fixed(fraction * fraction * dark * table.scales.dark));
}

/// One frame on its way through the passes.
struct FramePass {
  BinTableView table;
  FrameView frame;
  const BinWindow* windows = nullptr;  ///< Null while nothing is clipped, and no spread is summed

  FRIEDEL_HD std::int64_t counts(std::size_t pixel) const {
    return std::int64_t{frame.counts(pixel)} - table.zero_code;
  }
  FRIEDEL_HD bool is_clipped(std::size_t pixel, int bin) const {
    if (windows == nullptr) return false;
    const double signal = static_cast<double>(counts(pixel)) - table.dark(pixel), norm = table.norms[pixel];
    return signal < windows[bin].low * norm || signal > windows[bin].high * norm;
  }

  /// All words but the spread.
  template <class Add>
  FRIEDEL_HD void add_counts(std::size_t pixel, const Add& add) const {
    const std::uint16_t code = frame.codes[pixel];
    table.for_each_share(pixel, [&](int bin, std::int64_t weight) {
      if (code == pixel_code::overloaded) add(bin, bin_sum::overloads, 1);
      if (code > pixel_code::large || is_clipped(pixel, bin)) return lose_share(table, pixel, bin, weight, add);
      // Without branches, which sparse frames would make unpredictable.
      const std::int64_t value = counts(pixel), squared = table.squared(weight), if_empty = (value - 1) >> 63;
      add(bin, bin_sum::signal, weight * value);
      add(bin, bin_sum::photons, (squared * value) & ~if_empty);
      add(bin, bin_sum::empties, squared & if_empty);
    });
  }

  /// About the windows' means. Unlike a plain sum of squares, it loses no digits where the counts are high.
  template <class Add>
  FRIEDEL_HD void add_spread(std::size_t pixel, const Add& add) const {
    if (frame.codes[pixel] > pixel_code::large) return;
    table.for_each_share(pixel, [&](int bin, std::int64_t weight) {
      if (is_clipped(pixel, bin)) return;
      const double deviation = table.fraction(weight) * (static_cast<double>(counts(pixel)) - table.dark(pixel) -
                                                         table.norms[pixel] * windows[bin].mean);
      constexpr double cap = bin_sum::largest_deviation * bin_sum::largest_deviation;
      const double square = deviation * deviation < cap ? deviation * deviation : cap;
      const auto high = static_cast<std::int64_t>(square * (1 / bin_sum::high_unit));
      const double rest = square - static_cast<double>(high) * bin_sum::high_unit;
      if (high != 0) add(bin, bin_sum::spread_high, high);
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative
      add(bin, bin_sum::spread_low, static_cast<std::int64_t>(rest * bin_sum::low_scale + 0.5));
    });
  }
};

/// Whole pixels that are not clipped need one addition each: a word holds their counts, and above those the number of
/// empty pixels.
namespace packed_sum {
inline constexpr int shift = 40;
inline constexpr std::size_t most_pixels = std::size_t{1} << 23;
static_assert(most_pixels * pixel_code::large < std::uint64_t{1} << shift && most_pixels < 1U << (64 - shift));

FRIEDEL_HD inline bool suits(const BinTableView& table) { return table.starts == nullptr && table.zero_code == 0; }
/// For a code below pixel_code::large.
FRIEDEL_HD inline std::uint64_t term(std::uint16_t code) { return code + (std::uint64_t{code == 0} << shift); }

template <class Add>
FRIEDEL_HD void unpack(int bin, std::uint64_t word, const Add& add) {
  const auto counts = static_cast<std::int64_t>(word % (std::uint64_t{1} << shift));
  if (counts != 0) {
    add(bin, bin_sum::signal, counts);
    add(bin, bin_sum::photons, counts);
  }
  if (word >> shift != 0) add(bin, bin_sum::empties, static_cast<std::int64_t>(word >> shift));
}
}  // namespace packed_sum

FRIEDEL_HD inline void centre_window(BinWindow& window, const BinValues& values) {
  window.mean = values.norm > 0 ? values.signal / values.norm : 0;
}

/// Windows only shrink, so a pixel that was clipped stays out. Chauvenet's criterion widens the cut in a bin so full
/// that chance would put a pixel beyond it.
FRIEDEL_HD inline void narrow_window(BinWindow& window, const BinValues& values, double sigmas) {
  if (values.shares < 3 || !(values.norm_squared > 0)) return;
  const double chauvenet = std::sqrt(2 * math::log(values.shares / std::sqrt(2 * math::pi)));
  // What rounding may have taken from the spread is added, so that equal pixels are not clipped.
  const double spread = values.spread + values.shares / bin_sum::low_scale;
  const double reach = (sigmas > chauvenet ? sigmas : chauvenet) * std::sqrt(spread / values.norm_squared);
  if (window.mean - reach > window.low) window.low = window.mean - reach;
  if (window.mean + reach < window.high) window.high = window.mean + reach;
}

}  // namespace friedel
