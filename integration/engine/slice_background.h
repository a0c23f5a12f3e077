#pragma once

#include "image_analysis/frame_batch.h"
#include "integration/engine/claims.h"

namespace friedel {

/// The pixels of a rectangle that are not claimed and whose code is at most `limit`.
struct BackgroundQuery {
  FrameView frame;
  /// For each pixel, its background relative to ShoeboxSums::plain_area. Null where the background is smooth.
  const std::uint16_t* areas;
  const std::uint32_t* claimed;
  PixelBox box;
  std::uint16_t limit;
};

struct BackgroundTotals {
  CodeTotals counts;
  CodeTotals areas;  ///< Only where the query has them
};

FRIEDEL_HD inline BackgroundTotals sum_background_pixels(const BackgroundQuery& query, Stripes own = {}) {
  const auto add = [](CodeTotals& totals, std::uint32_t value) {
    totals = {totals.sum + value, totals.pixels + 1, std::max(totals.largest, value)};
  };
  // A GPU's thread waits for each load, so it takes eight aligned pixels with one.
  struct alignas(16) Octet {
    std::uint16_t values[8];
  };
  BackgroundTotals totals;
  for (int y = query.box.top + own.offset; y < query.box.bottom && query.box.left < query.box.right; y += own.step) {
    const std::size_t begin = query.frame.index(query.box.left, y), end = query.frame.index(query.box.right, y);
    for (std::size_t first = begin / 8 * 8; first < end; first += 8) {
      const Octet codes = *reinterpret_cast<const Octet*>(query.frame.codes + first);
      const Octet areas = query.areas != nullptr ? *reinterpret_cast<const Octet*>(query.areas + first) : Octet{};
      std::uint32_t unwanted = query.claimed[first / 32] >> (first % 32);
      if (first < begin) unwanted |= (1U << (begin - first)) - 1;
      if (first + 8 > end) unwanted |= ~0U << (end - first);
      for (int i = 0; i < 8; ++i) {
        if (codes.values[i] > query.limit || ((unwanted >> i) & 1) != 0) continue;
        add(totals.counts, codes.values[i]);
        if (query.areas != nullptr) add(totals.areas, areas.values[i]);
      }
    }
  }
  return totals;
}

/// Over the same pixels: sums of their offsets from one pixel, of products of those, and of codes and areas times
/// those.
struct TiltSums {
  std::int64_t x = 0, y = 0, xx = 0, xy = 0, yy = 0, code_x = 0, code_y = 0, area_x = 0, area_y = 0;

  /// One column's, about its own x.
  struct Column {
    std::int32_t pixels = 0, y = 0, yy = 0, code = 0, code_y = 0, area = 0, area_y = 0;
  };
  FRIEDEL_HD void add(std::int64_t dx, const Column& column) {
    x += dx * column.pixels, y += column.y, xx += dx * dx * column.pixels, xy += dx * column.y, yy += column.yy;
    code_x += dx * column.code, code_y += column.code_y, area_x += dx * column.area, area_y += column.area_y;
  }
  bool operator==(const TiltSums&) const = default;
};

FRIEDEL_HD inline TiltSums sum_tilt_pixels(const BackgroundQuery& query, int origin_x, int origin_y,
                                           Stripes stripes = {}) {
  TiltSums sums;
  for (int x = query.box.left + stripes.offset; x < query.box.right; x += stripes.step) {
    TiltSums::Column own;
    for (int y = query.box.top; y < query.box.bottom; ++y) {
      const std::size_t pixel = query.frame.index(x, y);
      const int code = query.frame.codes[pixel], dy = y - origin_y;
      if (code > query.limit || Claims::is_set(query.claimed, pixel)) continue;
      const int area = query.areas != nullptr ? query.areas[pixel] : int{ShoeboxSums::plain_area};
      own = {own.pixels + 1,         own.y + dy,      own.yy + dy * dy,      own.code + code,
             own.code_y + code * dy, own.area + area, own.area_y + area * dy};
    }
    sums.add(x - origin_x, own);
  }
  return sums;
}

/// The area of some pixels if their rings are `strength` times as strong.
FRIEDEL_HD inline std::uint32_t strengthened(std::uint32_t area, std::uint32_t pixels, float strength) {
  const auto of_rings = static_cast<std::int32_t>(area - pixels * ShoeboxSums::plain_area);
  return area + floor_to_int((strength - 1) * static_cast<float>(of_rings) + 0.5F);
}

FRIEDEL_HD inline std::uint32_t area_at(const std::uint16_t* areas, std::size_t pixel, float ring_strength) {
  return areas != nullptr ? strengthened(areas[pixel], 1, ring_strength) : ShoeboxSums::plain_area;
}

/// Drops pixels that Poisson noise would not reach once in 100,000, which leaves the mean of even a faint background
/// unbiased, as clipping at some standard deviations does not. Leaves `query` as it was last asked.
template <class Summer>
FRIEDEL_HD BackgroundTotals robust_background(BackgroundQuery& query, const Claims& claims, float ring_strength,
                                              CodeScale scale) {
  BackgroundTotals totals = Summer::background(query);
  const int box_pixels = (query.box.right - query.box.left) * (query.box.bottom - query.box.top);
  if (static_cast<int>(totals.counts.pixels) * 12 < box_pixels) {  // Crowded: the neighbours' fringes must do
    query.claimed = claims.core;
    totals = Summer::background(query);
  }
  for (int round = 0; round < 4 && totals.counts.pixels > 0; ++round) {
    const float most_area =
        query.areas != nullptr
            ? static_cast<float>(strengthened(totals.areas.largest, 1, ring_strength)) /
                  static_cast<float>(strengthened(totals.areas.sum, totals.areas.pixels, ring_strength))
            : 1 / static_cast<float>(totals.counts.pixels);
    const auto zero = static_cast<float>(scale.zero), per_photon = static_cast<float>(scale.per_photon);
    const float above_zero = static_cast<float>(totals.counts.sum) - zero * static_cast<float>(totals.counts.pixels);
    const float highest_mean = std::max(above_zero, 0.0F) * most_area / per_photon;
    const float limit = zero + per_photon * (highest_mean + 4 * std::sqrt(highest_mean + scale.noise_variance) + 2.7F);
    if (!(static_cast<float>(totals.counts.largest) > limit)) break;
    query.limit = static_cast<std::uint16_t>(limit);
    totals = Summer::background(query);
  }
  return totals;
}

/// The plane through some pixels, beside their mean.
struct BackgroundTilt {
  float rise = 0;       ///< In codes, from their middle to the reflection's
  float precision = 1;  ///< Of the level there, over that of their mean
};

/// `per_area` is the mean level of the query's `n` pixels, and `variance` that of one of them, in codes.
template <class Summer>
FRIEDEL_HD BackgroundTilt fit_tilt(const BackgroundQuery& query, const Slice& slice, float ring_strength, int zero,
                                   float n, float per_area, float variance) {
  constexpr float usual_slope = 0.02F;  // Relative, from pixel to pixel: as steep as around a beam stop
  const int origin_x = floor_to_int(slice.x()), origin_y = floor_to_int(slice.y());
  const TiltSums sums = Summer::tilt(query, origin_x, origin_y);
  const auto real = [](std::int64_t sum) { return static_cast<float>(sum); };
  const auto excess_along = [&](std::int64_t offsets, std::int64_t codes, std::int64_t areas) {
    const std::int64_t plain = offsets * ShoeboxSums::plain_area;
    return real(codes - zero * offsets) - per_area * (real(plain) + ring_strength * real(areas - plain));
  };
  const float with_x = excess_along(sums.x, sums.code_x, sums.area_x);
  const float with_y = excess_along(sums.y, sums.code_y, sums.area_y);
  const float slope = usual_slope * per_area * ShoeboxSums::plain_area, restraint = variance / (slope * slope);
  const float mean_x = real(sums.x) / n, mean_y = real(sums.y) / n;
  const float xx = real(sums.xx) + restraint - n * mean_x * mean_x, xy = real(sums.xy) - n * mean_x * mean_y,
              yy = real(sums.yy) + restraint - n * mean_y * mean_y;
  const float x = mean_x + (static_cast<float>(origin_x) + 0.5F - slice.x());
  const float y = mean_y + (static_cast<float>(origin_y) + 0.5F - slice.y());
  const float per_determinant = 1 / (xx * yy - xy * xy);
  const float lever_x = (yy * x - xy * y) * per_determinant, lever_y = (xx * y - xy * x) * per_determinant;
  return {-(with_x * lever_x + with_y * lever_y), 1 / (1 + n * (x * lever_x + y * lever_y))};
}

/// What one frame says of a reflection's background: its level is the ratio, and its weight the size.
struct SliceBackground {
  std::int32_t counts;  ///< Of codes less the CodeScale's zero
  std::uint32_t area;
  bool is_among_fringes;
};

template <class Summer>
FRIEDEL_HD SliceBackground measure_background(const Slice& slice, float ring_strength, const FrameView& frame,
                                              const Claims& claims, const std::uint16_t* areas, CodeScale scale) {
  // Photons. With fewer, counting noise hides a slope and a frame's own level.
  constexpr float fewest_telling = 200, half_telling = 1000;
  constexpr float lopsided_below = 0.85F;  // Of the room around the reflection
  BackgroundQuery query{frame, areas, claims.foreground, slice.surroundings(), pixel_code::large - 1};
  const BackgroundTotals totals = robust_background<Summer>(query, claims, ring_strength, scale);
  const auto pixels = static_cast<float>(totals.counts.pixels), per_photon = static_cast<float>(scale.per_photon);
  const SliceBackground plain{static_cast<std::int32_t>(totals.counts.sum - scale.zero * totals.counts.pixels),
                              areas != nullptr ? strengthened(totals.areas.sum, totals.counts.pixels, ring_strength)
                                               : totals.counts.pixels * ShoeboxSums::plain_area,
                              query.claimed == claims.core};
  const auto counts = static_cast<float>(plain.counts), area = static_cast<float>(plain.area);
  if (counts < fewest_telling * per_photon) return plain;

  BackgroundTilt tilt;
  if (pixels < lopsided_below * slice.room_around()) {
    tilt = fit_tilt<Summer>(query, slice, ring_strength, scale.zero, pixels, counts / area,
                            per_photon * (counts / pixels + per_photon * scale.noise_variance));
  }
  // Where the beam flickers, the frames that hold the peak have the level that lies under it.
  const float prominence = slice.prominence();
  const float weight = prominence + (1 - prominence) / (1 + counts / (half_telling * per_photon));
  const float level = std::max(counts + pixels * tilt.rise, counts / 2);
  const int kept = std::max(floor_to_int(weight * tilt.precision * level), 1);
  return {kept, static_cast<std::uint32_t>(floor_to_int(area * static_cast<float>(kept) / level + 0.5F)),
          plain.is_among_fringes};
}

}  // namespace friedel
