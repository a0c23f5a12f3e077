#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "common/model/experiment.h"
#include "common/pixel_mask.h"

namespace friedel {

struct RadialUnit {
  enum class Quantity { two_theta, q, d };

  std::string_view name;  ///< As pyFAI's
  Quantity quantity;
  double factor;                 ///< From radians, 1/Å or Å
  std::string_view axis, units;  ///< For NeXus
};

inline constexpr std::array<RadialUnit, 6> radial_units{{
    {"2th_deg", RadialUnit::Quantity::two_theta, 180 / math::pi, "two_theta", "degrees"},
    {"2th_rad", RadialUnit::Quantity::two_theta, 1, "two_theta", "rad"},
    {"q_nm^-1", RadialUnit::Quantity::q, 10, "q", "1/nm"},
    {"q_A^-1", RadialUnit::Quantity::q, 1, "q", "1/angstrom"},
    {"d_nm", RadialUnit::Quantity::d, 0.1, "d", "nm"},
    {"d_A", RadialUnit::Quantity::d, 1, "d", "angstrom"},
}};

/// Ignores case. Throws UsageError.
RadialUnit radial_unit(std::string_view name);

/// What a pixel covers in radius and azimuth: its centre, a box about that, or the figure between its corners.
enum class Splitting { none, box, full };

struct Interval {
  double low = 0, high = 0;

  double width() const { return high - low; }
  /// The middles of equal parts.
  std::vector<double> centres(int parts) const;
};

/// Bin number `sector * rings + ring` is a ring's part in one sector.
struct BinLayout {
  static constexpr int most_bins = 65535;

  RadialUnit unit = radial_units[0];
  int rings = 1000, sectors = 1;
  Interval range;
  Interval azimuth{-180, 180};  ///< Degrees from the laboratory's x towards its y; at most a turn
  Splitting splitting = Splitting::none;

  int bin_count() const { return rings * sectors; }
  /// Throws UsageError if a table cannot hold the bins.
  void check_size() const;
};

struct PixelShare {
  int bin = 0;
  double fraction = 0;
};

/// Finds the bins of pixels, for one thread.
class PixelBinner {
 public:
  PixelBinner(const Experiment& experiment, const BinLayout& layout);

  /// The unit ray that is recorded at a position.
  Vec3 ray(const Panel& panel, PixelPosition position) const;
  /// Valid until the next call. `centre` is the ray of the pixel's centre.
  const std::vector<PixelShare>& shares(const Panel& panel, int x, int y, Vec3 centre);
  /// The radii that a pixel covers.
  Interval extent(const Panel& panel, int x, int y);

  struct Point {
    double radius = 0, azimuth = 0;
  };
  using Figure = std::array<Point, 4>;

 private:
  Point point_of(Vec3 ray) const;
  Figure figure_of(const Panel& panel, int x, int y, Point centre);
  void add_shares(const Figure& figure);

  const Experiment& experiment_;
  BinLayout layout_;
  Vec3 sideways_, upwards_;
  bool ignores_azimuth_;
  double rings_per_unit_, sectors_per_degree_;
  std::vector<PixelShare> shares_;
  // The last pixel's corners, two of which its neighbour has too.
  Figure corners_;
  const Panel* last_panel_ = nullptr;
  int last_x_ = 0, last_y_ = 0;
};

/// The radii of the pixels that `mask` leaves; nothing if it leaves none. As d has no bound,
/// it ends at 50 Å or ten times its least value, whichever is more.
std::optional<Interval> covered_range(const Experiment& experiment, const PixelMask& mask, const BinLayout& layout);

/// Calls `visit(panel, x)` along a row of the image, with a null panel where there is none.
template <class Visit>
void for_each_column(const Detector& detector, int y, const Visit& visit) {
  std::vector<const Panel*> panels(detector.width);
  for (const Panel& panel : detector.panels) {
    if (y < panel.first_row || y >= panel.first_row + panel.height) continue;
    for (int x = 0; x < panel.width; ++x) panels[panel.first_column + x] = &panel;
  }
  for (int x = 0; x < detector.width; ++x) visit(panels[x], x);
}

}  // namespace friedel
