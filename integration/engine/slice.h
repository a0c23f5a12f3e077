#pragma once

#include <algorithm>
#include <cmath>

#include "integration/engine/shoebox.h"

namespace friedel {

/// Squared distances from a reflection's centre, in standard deviations. The foreground holds 99.9 % of a Gaussian,
/// and outside the core the profile is below 1 % of its peak.
inline constexpr float foreground_reach = 17, core_reach = 10;
/// In standard deviations: frames further from the centre than this are not measured.
inline constexpr float frame_reach = 3.7F;

/// The normal distribution's integral, to 2e-7 and with no exponential (Abramowitz and Stegun 26.2.19).
FRIEDEL_HD inline float quick_normal_cdf(float z) {
  const float x = std::min(std::fabs(z), 8.0F);
  float p =
      1 + x * (0.049867347F + x * (0.0211410061F +
                                   x * (0.0032776263F + x * (0.0000380036F + x * (0.0000488906F + x * 0.000005383F)))));
  for (int squaring = 0; squaring < 4; ++squaring) p *= p;
  return z < 0 ? 0.5F / p : 1 - 0.5F / p;
}

// The baseline x86 has no instruction for floor.
FRIEDEL_HD inline int floor_to_int(float value) {
  const int whole = static_cast<int>(value);
  return whole - (value < static_cast<float>(whole) ? 1 : 0);
}

/// Whole numbers from `begin` to before `end`.
struct PixelSpan {
  int begin = 0, end = 0;
};

/// The part of a reflection that falls on one frame: a 2-D Gaussian with a share of the photons.
class Slice {
 public:
  FRIEDEL_HD Slice(const Shoebox& box, int frame) : panel_(box.panel) {
    const float before = static_cast<float>(frame) - box.z, after = before + 1;
    share_ = quick_normal_cdf(after / box.sigma_z) - quick_normal_cdf(before / box.sigma_z);
    const float gap = std::max(0.0F, std::max(before, -after)) / box.sigma_z;
    spent_reach_ = gap * gap;
    const Window in_frame(box.sigma_z * box.sigma_z);
    const float mean_z = in_frame.pull * (before + 0.5F);
    x_ = box.x + box.x_per_z * mean_z;
    y_ = box.y + box.y_per_z * mean_z;
    xx_ = box.xx + box.x_per_z * box.x_per_z * in_frame.variance;
    xy_ = box.xy + box.x_per_z * box.y_per_z * in_frame.variance;
    yy_ = box.yy + box.y_per_z * box.y_per_z * in_frame.variance;
    peak_share_ = central_share(1 / box.sigma_z);
  }

  FRIEDEL_HD PixelSpan rows(float reach) const {
    return span(y_, (reach - spent_reach_) * (yy_ + pixel_blur), panel_.top, panel_.bottom);
  }
  FRIEDEL_HD PixelSpan columns(int row, float reach) const {
    const float dy = static_cast<float>(row) + 0.5F - y_, per_yy = 1 / (yy_ + pixel_blur), slope = xy_ * per_yy;
    return span(x_ + slope * dy, (reach - spent_reach_ - dy * dy * per_yy) * (xx_ + pixel_blur - slope * xy_),
                panel_.left, panel_.right);
  }
  /// The rectangle whose free pixels give the background.
  FRIEDEL_HD PixelBox surroundings() const {
    const auto half = [](float variance) {
      return std::min(std::max(static_cast<int>(std::sqrt(foreground_reach * variance)) + 4, 9), 60);
    };
    const int x = floor_to_int(x_), y = floor_to_int(y_);
    return {std::max(x - half(xx_), panel_.left), std::max(y - half(yy_), panel_.top),
            std::min(x + half(xx_) + 1, panel_.right), std::min(y + half(yy_) + 1, panel_.bottom)};
  }

  /// `visit_row(row)` returns a function, which is called for each foreground pixel of that row with its column, its
  /// share of the whole reflection, and its level.
  template <class VisitRow>
  FRIEDEL_HD void for_each_pixel(const VisitRow& visit_row) const {
    const Window in_row(yy_);
    const float slope = xy_ / yy_, per_sigma_y = 1 / std::sqrt(yy_);
    const float per_sigma_x = 1 / std::sqrt(xx_ - slope * xy_ + slope * slope * in_row.variance);
    const float per_peak = 1 / (peak_share_ * central_share(per_sigma_x) * central_share(per_sigma_y));
    const PixelSpan all_rows = rows(foreground_reach);
    float above = quick_normal_cdf((static_cast<float>(all_rows.begin) - y_) * per_sigma_y);
    for (int row = all_rows.begin; row < all_rows.end; ++row) {
      const float below = quick_normal_cdf((static_cast<float>(row + 1) - y_) * per_sigma_y);
      const float row_share = share_ * (below - above);
      above = below;
      const float centre = x_ + slope * in_row.pull * (static_cast<float>(row) + 0.5F - y_);
      const PixelSpan span = columns(row, foreground_reach);
      const auto visit = visit_row(row);
      float left = quick_normal_cdf((static_cast<float>(span.begin) - centre) * per_sigma_x);
      for (int column = span.begin; column < span.end; ++column) {
        const float right = quick_normal_cdf((static_cast<float>(column + 1) - centre) * per_sigma_x);
        const float share = std::max(0.0F, row_share * (right - left));
        left = right;
        visit(column, share, level_of(share * per_peak));
      }
    }
  }

 private:
  // Widens the ellipses, which test pixels by their centres.
  static constexpr float pixel_blur = 0.12F;

  // A Gaussian seen through one pixel or frame, which is taken for a Gaussian of the same variance.
  struct Window {
    FRIEDEL_HD explicit Window(float whole) : pull(whole / (whole + 1.0F / 12)), variance(pull / 12) {}
    float pull;  // Of the mean towards the window's middle
    float variance;
  };

  FRIEDEL_HD static float central_share(float per_sigma) { return 2 * quick_normal_cdf(0.5F * per_sigma) - 1; }

  FRIEDEL_HD static int level_of(float height) {
    return (height < 0.7F) + (height < 0.5F) + (height < 0.33F) + (height < 0.2F) + (height < 0.1F) + (height < 0.04F) +
           (height < 0.01F);
  }

  FRIEDEL_HD static PixelSpan span(float centre, float half_squared, int least, int most) {
    if (!(half_squared > 0)) return {};
    const float half = std::sqrt(half_squared);
    return {std::max(floor_to_int(centre - half + 0.5F), least), std::min(floor_to_int(centre + half + 0.5F), most)};
  }

  PixelBox panel_;
  float x_, y_, xx_, xy_, yy_;
  float share_, peak_share_;
  float spent_reach_;  // On the way to this frame
};

}  // namespace friedel
