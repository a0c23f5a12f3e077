#pragma once

#include "integration/engine/slice_background.h"

namespace friedel {

/// What a foreground's pixels are read from.
struct ForegroundQuery {
  FrameView frame;
  const std::uint16_t* areas;  ///< As in BackgroundQuery
  const std::uint32_t* contested;
  float ring_strength;
  int zero;
};

/// Pixel by pixel, as a GPU's threads add them up.
struct PlainSums {
  FRIEDEL_HD static BackgroundTotals background(const BackgroundQuery& query) { return sum_background_pixels(query); }
  FRIEDEL_HD static TiltSums tilt(const BackgroundQuery& query, int origin_x, int origin_y) {
    return sum_tilt_pixels(query, origin_x, origin_y);
  }

  FRIEDEL_HD static void add_levels(const Slice& slice, const ForegroundQuery& query, ShoeboxSums& sums,
                                    Stripes own = {}) {
    const auto add_row = [&](int row) {
      return [&, row](int column, float share, int level) {
        const std::size_t pixel = query.frame.index(column, row);
        const std::uint16_t code = query.frame.codes[pixel];
        if (code == pixel_code::overloaded) {
          // Further out, it is a neighbour that overloads.
          const PixelSpan core = slice.columns(row, core_reach);
          sums.overloads += column >= core.begin && column < core.end ? 1 : 0;
        }
        if (code > pixel_code::large) return;
        sums.counts[level] += query.frame.counts(pixel) - query.zero;
        sums.profile[level] += static_cast<std::int32_t>(share * ShoeboxSums::whole_profile);
        sums.area[level] += area_at(query.areas, pixel, query.ring_strength);
        sums.shared_pixels += Claims::is_set(query.contested, pixel) ? 1 : 0;
      };
    };
    slice.for_each_pixel(add_row, own);
  }
};

/// `per_area` is the background's level.
FRIEDEL_HD inline void add_moments(const Slice& slice, const Shoebox& box, const ForegroundQuery& query, float per_area,
                                   ShoeboxSums& sums) {
  float total = 0, along_x = 0, along_y = 0;
  const PixelSpan rows = slice.rows(foreground_reach);
  for (int row = rows.begin; row < rows.end; ++row) {
    const PixelSpan columns = slice.columns(row, foreground_reach);
    for (int column = columns.begin; column < columns.end; ++column) {
      const std::size_t pixel = query.frame.index(column, row);
      if (query.frame.codes[pixel] > pixel_code::large) continue;
      const auto area = static_cast<std::int32_t>(area_at(query.areas, pixel, query.ring_strength));
      const float net = static_cast<float>(static_cast<std::int32_t>(query.frame.counts(pixel) - query.zero)) -
                        per_area * static_cast<float>(area);
      total += net;
      along_x += net * (static_cast<float>(column) + 0.5F - box.x);
      along_y += net * (static_cast<float>(row) + 0.5F - box.y);
    }
  }
  const float moments[3] = {along_x, along_y, total * (static_cast<float>(slice.frame()) + 0.5F - box.z)};
  for (int axis = 0; axis < 3; ++axis) {
    constexpr float largest = 1e9F;  // Back ends differ in what they make of a number that no int holds
    const float steps = ShoeboxSums::steps_of_moment * moments[axis];
    sums.moments[axis] += floor_to_int(std::fabs(steps) < largest ? steps + 0.5F : 0);
  }
}

/// What is the same for all reflections of a pass.
struct MeasuringRules {
  const std::uint16_t* areas;
  CodeScale scale;
  bool with_moments;
};

/// Adds one frame's part of a reflection to `sums`. Pixels that it shares are in the sums of both.
template <class Summer>
FRIEDEL_HD void measure_slice(const Shoebox& box, const Slice& slice, const FrameView& frame, const Claims& claims,
                              const MeasuringRules& rules, Summer& summer, ShoeboxSums& sums) {
  const auto [counts, area, is_among_fringes] =
      measure_background<Summer>(slice, box.ring_strength, frame, claims, rules.areas, rules.scale);
  sums.background_counts += counts;
  sums.background_area += area;
  sums.fringe_area += is_among_fringes ? area : 0;
  const ForegroundQuery query{frame, rules.areas, claims.contested, box.ring_strength, rules.scale.zero};
  summer.add_levels(slice, query, sums);
  if (rules.with_moments)
    add_moments(slice, box, query, static_cast<float>(counts) / static_cast<float>(area > 0 ? area : 1), sums);
}

}  // namespace friedel
