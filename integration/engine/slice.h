#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "integration/engine/frame_gaussian.h"
#include "integration/engine/shoebox.h"

namespace friedel {

/// Squared distances from a reflection's centre, in standard deviations. The foreground holds 99.9 % of a Gaussian,
/// and outside the core the profile is below 1 % of its peak.
inline constexpr float foreground_reach = 17, core_reach = 10;
/// In standard deviations: frames further from the centre than this are not measured.
inline constexpr float frame_reach = 3.7F;

/// Of a pixel in each level but the last, over the profile's peak.
inline constexpr std::array least_heights{0.7F, 0.5F, 0.33F, 0.2F, 0.1F, 0.04F, 0.01F};

// The baseline x86 has no instruction for floor.
FRIEDEL_HD inline int floor_to_int(float value) {
  const int whole = static_cast<int>(value);
  return whole - (value < static_cast<float>(whole) ? 1 : 0);
}

/// Whole numbers from `begin` to before `end`.
struct PixelSpan {
  int begin = 0, end = 0;
};

/// Every `step`th row or column, from the one at `offset`: a thread's share of a slice.
struct Stripes {
  int offset = 0, step = 1;
};

/// The part of a reflection that falls on one frame.
class Slice {
 public:
  /// `split` may be null, and must outlive the slice.
  FRIEDEL_HD Slice(const Shoebox& box, int frame, const SplitShape* split = nullptr)
      : panel_(box.panel),
        whole_(box, {1, box.x, box.y, box.z}, frame),
        split_(split),
        frame_(frame),
        sigma_z_(box.sigma_z) {
    const float before = static_cast<float>(frame) - box.z;
    const float gap = std::max(0.0F, std::max(before, -(before + 1))) / box.sigma_z;
    spent_reach_ = gap * gap;
  }

  FRIEDEL_HD PixelSpan rows(float reach) const {
    return span(whole_.y, (reach - spent_reach_) * (whole_.yy + pixel_blur), panel_.top, panel_.bottom);
  }

  /// The pixels within some reach. `breadth` is the variance along a row, whose middle moves by `slope` from the last.
  struct Ellipse {
    float x, y, per_yy, slope, breadth, reach;
  };
  FRIEDEL_HD Ellipse ellipse(float reach) const {
    const float per_yy = 1 / (whole_.yy + pixel_blur), slope = whole_.xy * per_yy;
    return {whole_.x, whole_.y, per_yy, slope, whole_.xx + pixel_blur - slope * whole_.xy, reach - spent_reach_};
  }

  FRIEDEL_HD PixelSpan columns(int row, float reach) const {
    const Ellipse own = ellipse(reach);
    const float dy = static_cast<float>(row) + 0.5F - own.y;
    return span(own.x + own.slope * dy, (own.reach - dy * dy * own.per_yy) * own.breadth, panel_.left, panel_.right);
  }

  /// The rectangle whose free pixels give the background.
  FRIEDEL_HD PixelBox surroundings() const {
    const int x = floor_to_int(whole_.x), y = floor_to_int(whole_.y);
    return {std::max(x - half(whole_.xx), panel_.left), std::max(y - half(whole_.yy), panel_.top),
            std::min(x + half(whole_.xx) + 1, panel_.right), std::min(y + half(whole_.yy) + 1, panel_.bottom)};
  }

  /// About how many pixels of those lie outside its foreground, if no edge is near.
  FRIEDEL_HD float room_around() const {
    const float spread = (whole_.xx + pixel_blur) * (whole_.yy + pixel_blur) - whole_.xy * whole_.xy;
    return static_cast<float>((2 * half(whole_.xx) + 1) * (2 * half(whole_.yy) + 1)) -
           3.1416F * (foreground_reach - spent_reach_) * std::sqrt(spread);
  }

  FRIEDEL_HD const PixelBox& panel() const { return panel_; }
  FRIEDEL_HD int frame() const { return frame_; }
  FRIEDEL_HD float x() const { return whole_.x; }
  FRIEDEL_HD float y() const { return whole_.y; }
  /// Its share of the photons over that of a frame on the reflection's middle.
  FRIEDEL_HD float prominence() const {
    return std::min(whole_.share / (2 * quick_normal_cdf(0.5F / sigma_z_) - 1), 1.0F);
  }

  /// `visit_row(row)` returns a function, which is called for each foreground pixel of that row with its column, its
  /// share of the whole reflection, and its level.
  template <class VisitRow>
  FRIEDEL_HD void for_each_pixel(const VisitRow& visit_row, Stripes own = {}) const {
    with_gaussians([&](auto& cursors, float peak) { scan(cursors, peak, visit_row, own); });
  }

  /// Calls `use` with the array of Gaussians that add up to its profile, and with the share of that profile's peak.
  template <class Use>
  FRIEDEL_HD void with_gaussians(const Use& use) const {
    if (split_ == nullptr) {
      GaussianCursor alone[1] = {GaussianCursor(whole_)};
      use(alone, alone[0].peak(sigma_z_));
      return;
    }
    GaussianCursor cursors[SplitShape::pieces + 1];
    FrameGaussian rest = whole_;
    for (int i = 0; i < SplitShape::pieces; ++i) {
      cursors[i] = GaussianCursor(FrameGaussian(*split_, split_->items[i], frame_));
      rest.share -= split_->items[i].share * whole_.share;
    }
    cursors[SplitShape::pieces] = GaussianCursor(rest);
    use(cursors, split_->height * cursors[0].peak(split_->sigma_z));
  }

 private:
  // Widens the ellipses, which test pixels by their centres.
  static constexpr float pixel_blur = 0.12F;

  FRIEDEL_HD static int half(float variance) {
    return std::min(std::max(static_cast<int>(std::sqrt(foreground_reach * variance)) + 4, 9), 60);
  }

  template <int Count, class VisitRow>
  FRIEDEL_HD void scan(GaussianCursor (&cursors)[Count], float peak, const VisitRow& visit_row, Stripes own) const {
    const float per_peak = 1 / peak;
    const PixelSpan all_rows = rows(foreground_reach);
    for (int row = all_rows.begin + own.offset; row < all_rows.end; row += own.step) {
      if (own.step > 1 || row == all_rows.begin) {
        for (GaussianCursor& cursor : cursors) cursor.start_at(row);
      }
      const PixelSpan span = columns(row, foreground_reach);
      const auto visit = visit_row(row);
      for (GaussianCursor& cursor : cursors) cursor.start_row(row, span.begin);
      for (int column = span.begin; column < span.end; ++column) {
        float share = cursors[0].next_share(column);
        for (int i = 1; i < Count; ++i) share += cursors[i].next_share(column);
        visit(column, share, level_of(share * per_peak));
      }
    }
  }

  FRIEDEL_HD static int level_of(float height) {
    constexpr std::array least = least_heights;
    return (height < least[0]) + (height < least[1]) + (height < least[2]) + (height < least[3]) + (height < least[4]) +
           (height < least[5]) + (height < least[6]);
  }

  FRIEDEL_HD static PixelSpan span(float centre, float half_squared, int least, int most) {
    if (!(half_squared > 0)) return {};
    const float half = std::sqrt(half_squared);
    return {std::max(floor_to_int(centre - half + 0.5F), least), std::min(floor_to_int(centre + half + 0.5F), most)};
  }

  PixelBox panel_;
  FrameGaussian whole_;
  const SplitShape* split_;
  int frame_;
  float sigma_z_;
  float spent_reach_;  // On the way to this frame
};

}  // namespace friedel
