#include "reader/xds/untrusted.h"

#include <algorithm>
#include <cmath>

#include "common/parallel.h"

namespace friedel::xds {
namespace {

/// Marks pixels by XDS's coordinates, in which the first one is at 1, 1.
class Canvas {
 public:
  explicit Canvas(const Detector& detector)
      : width(detector.width), height(detector.height), marks_(detector.pixel_count()) {}

  /// Those strictly between `left` and `right`.
  void mark_between(int y, double left, double right) {
    const int first = static_cast<int>(std::clamp<double>(std::floor(left), 0, width));
    const int end = static_cast<int>(std::clamp<double>(std::ceil(right) - 1, 0, width));
    if (first < end) std::fill_n(marks_.begin() + std::ptrdiff_t{y - 1} * width + first, end - first, 1);
  }
  void mark(int x, int y) { marks_[static_cast<std::size_t>(y - 1) * width + x - 1] = 1; }

  PixelMask mask() const {
    PixelMask mask(marks_.size());
    for (std::size_t i = 0; i < marks_.size(); ++i) {
      if (marks_[i] != 0) mask.exclude(i);
    }
    return mask;
  }

  const int width, height;

 private:
  std::vector<std::uint8_t> marks_;
};

struct Ellipse {
  double x, y, radius_x, radius_y;

  /// Zero for a row that misses it.
  double half_width(int row) const {
    if (std::fabs(row - y) >= radius_y) return 0;
    return radius_x * std::sqrt(1 - math::square((row - y) / radius_y));
  }
  void mark_inside(Canvas& canvas) const {
    for (int row = 1; row <= canvas.height; ++row) canvas.mark_between(row, x - half_width(row), x + half_width(row));
  }
  void mark_outside(Canvas& canvas) const {
    for (int row = 1; row <= canvas.height; ++row) {
      if (std::fabs(row - y) > radius_y) canvas.mark_between(row, 0, math::infinity);
      canvas.mark_between(row, 0, x - half_width(row));
      canvas.mark_between(row, x + half_width(row), math::infinity);
    }
  }
};

struct Box {
  double left, right, top, bottom;
};

Box box_of(const Keywords& file, const Keyword& keyword) {
  const Box box{keyword.numbers[0], keyword.numbers[1], keyword.numbers[2], keyword.numbers[3]};
  if (box.left > box.right || box.top > box.bottom) throw file.error(keyword, "is not in the order x1 x2 y1 y2");
  return box;
}

void mark_rectangle(const Box& box, Canvas& canvas) {
  for (int row = 1; row <= canvas.height; ++row) {
    if (row > box.top && row < box.bottom) canvas.mark_between(row, box.left, box.right);
  }
}

void mark_quadrilateral(const std::vector<double>& corners, Canvas& canvas) {
  std::vector<double> crossings;
  for (int row = 1; row <= canvas.height; ++row) {
    crossings.clear();
    for (std::size_t i = 0; i < 8; i += 2) {
      const PixelPosition from{corners[i], corners[i + 1]}, to{corners[(i + 2) % 8], corners[(i + 3) % 8]};
      if ((from.y > row) == (to.y > row)) continue;
      crossings.push_back(from.x + (row - from.y) / (to.y - from.y) * (to.x - from.x));
    }
    std::ranges::sort(crossings);
    for (std::size_t i = 0; i + 1 < crossings.size(); i += 2) canvas.mark_between(row, crossings[i], crossings[i + 1]);
  }
}

/// A relative radius of 1 touches the image's edges, and one of √2 its corners.
void mark_beyond_trusted_region(const Keywords& file, const Keyword& keyword, Canvas& canvas) {
  const double inner = keyword.numbers[0], outer = keyword.numbers[1];
  if (inner < 0 || outer <= inner) throw file.error(keyword, "is not an inner and a larger outer radius");
  const double x = canvas.width / 2.0, y = canvas.height / 2.0;
  Ellipse{x, y, inner * x, inner * y}.mark_inside(canvas);
  Ellipse{x, y, outer * x, outer * y}.mark_outside(canvas);
}

void mark_rings(const Keywords& file, const Experiment& experiment, Canvas& canvas) {
  // As ranges of the cosine of 2θ, which a pixel's position gives at once.
  std::vector<std::pair<double, double>> rings;
  for (const Keyword& keyword : file.all("EXCLUDE_RESOLUTION_RANGE")) {
    const auto [fine, coarse] = std::ranges::minmax(keyword.numbers);
    if (fine < 0) throw file.error(keyword, "is not two resolutions in Å");
    const auto cosine = [&](double d) { return d > 0 ? 1 - math::square(experiment.beam.wavelength / d) / 2 : -2; };
    rings.emplace_back(cosine(fine), cosine(coarse));
  }
  if (rings.empty() || experiment.beam.wavelength == 0) return;
  for (const Panel& panel : experiment.detector.panels) {
    parallel_for(panel.height, [&](std::size_t row) {
      const int y = panel.first_row + static_cast<int>(row);
      for (int x = panel.first_column; x < panel.first_column + panel.width; ++x) {
        const double cosine = dot(unit(panel.lab_position({x + 0.5, y + 0.5})), experiment.beam.direction);
        const auto holds = [&](const auto& ring) { return cosine >= ring.first && cosine <= ring.second; };
        if (std::ranges::any_of(rings, holds)) canvas.mark(x + 1, y + 1);
      }
    });
  }
}

}  // namespace

PixelMask untrusted_pixels(const Keywords& file, const Experiment& experiment) {
  Canvas canvas(experiment.detector);
  for (const Keyword& keyword : file.in_order()) {
    if (keyword.name == "TRUSTED_REGION") mark_beyond_trusted_region(file, keyword, canvas);
    if (keyword.name == "UNTRUSTED_RECTANGLE") mark_rectangle(box_of(file, keyword), canvas);
    if (keyword.name == "UNTRUSTED_QUADRILATERAL") mark_quadrilateral(keyword.numbers, canvas);
    if (keyword.name == "UNTRUSTED_ELLIPSE") {
      const auto [left, right, top, bottom] = box_of(file, keyword);
      Ellipse{(left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2}.mark_inside(canvas);
    }
  }
  mark_rings(file, experiment, canvas);
  return canvas.mask();
}

}  // namespace friedel::xds
