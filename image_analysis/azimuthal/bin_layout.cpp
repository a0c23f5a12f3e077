#include "image_analysis/azimuthal/bin_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/errors.h"
#include "common/parallel.h"

namespace friedel {
namespace {

using Point = PixelBinner::Point;

// Room for a quadrilateral cut by four lines, even if it is not convex.
struct Polygon {
  std::array<Point, 20> points;
  int size = 0;

  void add(Point point) { points[size++] = point; }
  // With a sign.
  double area() const {
    double twice = 0;
    for (int i = 2; i < size; ++i) {
      twice += (points[i - 1].radius - points[0].radius) * (points[i].azimuth - points[0].azimuth) -
               (points[i].radius - points[0].radius) * (points[i - 1].azimuth - points[0].azimuth);
    }
    return twice / 2;
  }
  // Keeps what is above `limit` if `side` is 1, and what is below if it is -1.
  void cut(const Polygon& whole, double Point::* axis, double limit, double side) {
    size = 0;
    for (int i = 0; i < whole.size; ++i) {
      const Point from = whole.points[i], to = whole.points[i + 1 < whole.size ? i + 1 : 0];
      const double before = side * (from.*axis - limit), after = side * (to.*axis - limit);
      if (before >= 0) add(from);
      if ((before >= 0) == (after >= 0)) continue;
      const double along = before / (before - after);
      add({from.radius + along * (to.radius - from.radius), from.azimuth + along * (to.azimuth - from.azimuth)});
    }
  }
};

Interval span_of(const PixelBinner::Figure& figure, double Point::* axis) {
  const auto [least, most] = std::ranges::minmax(figure, {}, axis);
  return {least.*axis, most.*axis};
}

// The first and the last of `count` cells of size 1 that a span meets.
std::pair<int, int> cells_of(Interval span, int count) {
  return {static_cast<int>(std::clamp<double>(span.low, 0, count)),
          span.high < 0 ? -1 : static_cast<int>(std::min<double>(span.high, count - 1))};
}

PixelBinner::Figure box(Interval radius, Interval azimuth) {
  return {
      {{radius.low, azimuth.low}, {radius.high, azimuth.low}, {radius.high, azimuth.high}, {radius.low, azimuth.high}}};
}

}  // namespace

RadialUnit radial_unit(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::string known;
  for (const RadialUnit& unit : radial_units) {
    if (std::ranges::equal(name, unit.name, {}, lower, lower)) return unit;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", unit.name);
  }
  throw UsageError(fmt::format("'{}' is not one of {}", name, known));
}

std::vector<double> Interval::centres(int parts) const {
  std::vector<double> middles(parts);
  for (int i = 0; i < parts; ++i) middles[i] = low + (i + 0.5) * width() / parts;
  return middles;
}

void BinLayout::check_size() const {
  const std::int64_t count = std::int64_t{rings} * sectors;
  if (count <= most_bins) return;
  throw UsageError(fmt::format("{} bins{} are more than the limit of {}. Use fewer, or integrate parts with --range{}",
                               count, sectors > 1 ? fmt::format(" ({} in each of {} sectors)", rings, sectors) : "",
                               most_bins, sectors > 1 ? " or --azimuth" : ""));
}

PixelBinner::PixelBinner(const Experiment& experiment, const BinLayout& layout)
    : experiment_(experiment),
      layout_(layout),
      sideways_(unit(cross(experiment.beam.direction, {0, 1, 0}))),
      upwards_(cross(sideways_, experiment.beam.direction)),
      ignores_azimuth_(layout.sectors == 1 && layout.azimuth.width() >= 360),
      // A little more than the range, as in pyFAI, so that a pixel on its upper end is inside.
      rings_per_unit_(layout.rings / (layout.range.high * (1 + 0x1p-23) - layout.range.low)),
      sectors_per_degree_(layout.sectors / layout.azimuth.width()) {}

Vec3 PixelBinner::ray(const Panel& panel, PixelPosition position) const {
  const Sensor& sensor = experiment_.detector.sensor;
  return sensor.thickness > 0 ? ray_through(panel, sensor, position) : unit(panel.lab_position(position));
}

// Its azimuth is from the start of the layout's, and below 360.
Point PixelBinner::point_of(Vec3 ray) const {
  const Beam& beam = experiment_.beam;
  Point point;
  if (layout_.unit.quantity == RadialUnit::Quantity::two_theta) {
    point.radius = angle_between(ray, beam.direction);
  } else {
    const double inverse_d = length(ray - beam.direction) / beam.wavelength;
    point.radius =
        layout_.unit.quantity == RadialUnit::Quantity::q ? 2 * math::pi * inverse_d : 1 / std::max(inverse_d, 1e-9);
  }
  point.radius *= layout_.unit.factor;
  if (ignores_azimuth_ && layout_.splitting == Splitting::none) return point;
  const double turned = math::degrees(math::atan2(dot(ray, upwards_), dot(ray, sideways_))) - layout_.azimuth.low;
  point.azimuth = std::min(turned - 360 * std::floor(turned / 360), 360 - 1e-12);
  return point;
}

PixelBinner::Figure PixelBinner::figure_of(const Panel& panel, int x, int y, Point centre) {
  const auto corner = [&](double column, double row) { return point_of(ray(panel, {column, row})); };
  const bool follows = &panel == last_panel_ && x == last_x_ + 1 && y == last_y_;
  corners_ = {follows ? corners_[1] : corner(x, y), corner(x + 1, y), corner(x + 1, y + 1),
              follows ? corners_[2] : corner(x, y + 1)};
  last_panel_ = &panel;
  last_x_ = x;
  last_y_ = y;

  Figure figure = corners_;
  for (Point& point : figure) {
    const double away = point.azimuth - centre.azimuth;
    point.azimuth += away > 180 ? -360 : away < -180 ? 360 : 0;
  }
  const Interval radius = span_of(figure, &Point::radius), azimuth = span_of(figure, &Point::azimuth);
  // Only the pixel that the beam meets spans half a turn.
  const bool holds_beam = azimuth.width() >= 180;
  if (layout_.splitting == Splitting::full && !holds_beam) return figure;
  const auto around = [](double middle, Interval span) {
    const double half = std::max(middle - span.low, span.high - middle);
    return Interval{middle - half, middle + half};
  };
  Interval radii = around(centre.radius, radius);
  radii.low = std::max(radii.low, 0.0);
  return box(radii, holds_beam ? Interval{0, 360} : around(centre.azimuth, azimuth));
}

// The figure is in units of rings and sectors.
void PixelBinner::add_shares(const Figure& figure) {
  const auto [first_ring, last_ring] = cells_of(span_of(figure, &Point::radius), layout_.rings);
  const auto [first_sector, last_sector] =
      ignores_azimuth_ ? std::pair(0, 0) : cells_of(span_of(figure, &Point::azimuth), layout_.sectors);
  if (first_ring > last_ring || first_sector > last_sector) return;
  thread_local Polygon whole, half, in_ring, in_bin;
  whole.size = 0;
  for (const Point& point : figure) whole.add(point);
  const double area = whole.area();
  const auto earlier = std::ssize(shares_);
  for (int ring = first_ring; ring <= last_ring; ++ring) {
    half.cut(whole, &Point::radius, ring, 1);
    in_ring.cut(half, &Point::radius, ring + 1, -1);
    for (int sector = first_sector; sector <= last_sector; ++sector) {
      if (!ignores_azimuth_) {
        half.cut(in_ring, &Point::azimuth, sector, 1);
        in_bin.cut(half, &Point::azimuth, sector + 1, -1);
      }
      const PixelShare share{sector * layout_.rings + ring, (ignores_azimuth_ ? in_ring : in_bin).area() / area};
      if (!(share.fraction > 0)) continue;
      const auto same = std::ranges::find(shares_.begin(), shares_.begin() + earlier, share.bin, &PixelShare::bin);
      if (same == shares_.begin() + earlier) {
        shares_.push_back(share);
      } else {
        same->fraction += share.fraction;
      }
    }
  }
}

const std::vector<PixelShare>& PixelBinner::shares(const Panel& panel, int x, int y, Vec3 centre) {
  shares_.clear();
  const auto in_cells = [&](Point point) {
    return Point{(point.radius - layout_.range.low) * rings_per_unit_, point.azimuth * sectors_per_degree_};
  };
  if (layout_.splitting == Splitting::none) {
    const auto [ring, sector] = in_cells(point_of(centre));
    if (ring >= 0 && ring < layout_.rings && sector < layout_.sectors) {
      shares_.push_back({static_cast<int>(sector) * layout_.rings + static_cast<int>(ring), 1});
    }
    return shares_;
  }
  const Figure figure = figure_of(panel, x, y, point_of(centre));
  const Interval azimuth = span_of(figure, &Point::azimuth);
  for (const double turn : {0.0, 360.0, -360.0}) {
    if (turn != 0 && (ignores_azimuth_ || azimuth.low + turn >= 360 || azimuth.high + turn <= 0)) continue;
    Figure turned = figure;
    for (Point& point : turned) point = in_cells({point.radius, point.azimuth + turn});
    add_shares(turned);
  }
  return shares_;
}

Interval PixelBinner::extent(const Panel& panel, int x, int y) {
  const Point centre = point_of(ray(panel, {x + 0.5, y + 0.5}));
  if (layout_.splitting == Splitting::none) return {centre.radius, centre.radius};
  return span_of(figure_of(panel, x, y, centre), &Point::radius);
}

std::optional<Interval> covered_range(const Experiment& experiment, const PixelMask& mask, const BinLayout& layout) {
  const Detector& detector = experiment.detector;
  // The scattering angle rises with the chord from the beam to the ray, which is cheaper.
  struct Extreme {
    double chord;
    const Panel* panel = nullptr;
    int x = 0;
  };
  const auto join = [](Interval a, Interval b) { return Interval{std::min(a.low, b.low), std::max(a.high, b.high)}; };
  constexpr Interval nothing{math::infinity, -math::infinity};
  Interval range = nothing;
  for (const Interval part : map_blocks(detector.height, 32, [&](std::size_t begin, std::size_t end) {
         PixelBinner binner(experiment, layout);
         Interval of_rows = nothing;
         for (int y = static_cast<int>(begin); y < static_cast<int>(end); ++y) {
           Extreme nearest{math::infinity}, furthest{-1};
           for_each_column(detector, y, [&](const Panel* panel, int x) {
             if (panel == nullptr || mask.excludes(static_cast<std::size_t>(y) * detector.width + x)) return;
             const Vec3 chord = binner.ray(*panel, {x + 0.5, y + 0.5}) - experiment.beam.direction;
             if (dot(chord, chord) < nearest.chord) nearest = {dot(chord, chord), panel, x};
             if (dot(chord, chord) > furthest.chord) furthest = {dot(chord, chord), panel, x};
           });
           for (const Extreme& extreme : {nearest, furthest}) {
             if (extreme.panel != nullptr) of_rows = join(of_rows, binner.extent(*extreme.panel, extreme.x, y));
           }
         }
         return of_rows;
       })) {
    range = join(range, part);
  }
  if (!(range.high > range.low)) return std::nullopt;
  const double longest_spacing = 50 * layout.unit.factor;
  if (layout.unit.quantity == RadialUnit::Quantity::d) {
    range.high = std::min(range.high, std::max(longest_spacing, 10 * range.low));
  }
  return range;
}

}  // namespace friedel
