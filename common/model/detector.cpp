#include "common/model/detector.h"

#include <algorithm>

namespace friedel {

Detector Detector::storing_steps() const {
  Detector copy = *this;
  for (double* value : {&copy.trusted_min, &copy.trusted_max, &copy.gain, &copy.pedestal, &copy.read_noise})
    *value *= steps_per_unit;
  copy.steps_per_unit = 1;
  return copy;
}

int Detector::panel_at(PixelPosition pixel) const {
  int nearest = 0;
  double least = math::infinity;
  for (int i = 0; i < static_cast<int>(panels.size()); ++i) {
    const Panel& panel = panels[i];
    if (panel.contains(pixel)) return i;
    const double x = pixel.x - panel.first_column, y = pixel.y - panel.first_row;
    const double gap = std::max({-x, x - panel.width, 0.0}) + std::max({-y, y - panel.height, 0.0});
    if (gap < least) {
      least = gap;
      nearest = i;
    }
  }
  return nearest;
}

std::optional<DetectorHit> Detector::hit(Vec3 ray) const {
  for (int i = 0; i < static_cast<int>(panels.size()); ++i) {
    const Vec3 normal = panels[i].normal();
    const double cosine = dot(ray, normal);
    if (cosine <= 1e-3) continue;
    // Most rays miss most panels by more than the parallax and any refined shift, which take longer to work out.
    constexpr double largest_shift = 8;  // mm
    const Vec3 on_face = dot(panels[i].origin, normal) * ray - cosine * panels[i].origin;
    const auto misses = [&](Vec3 edge, double length) {
      return std::fabs(dot(on_face, edge) - cosine * length / 2) >
             cosine * (length / 2 + largest_shift) + sensor.thickness;
    };
    if (!shifts.tables && (misses(panels[i].fast, panels[i].width * panels[i].pixel_width) ||
                           misses(panels[i].slow, panels[i].height * panels[i].pixel_height)))
      continue;
    const PixelPosition pixel = shifts.recorded(recorded_position(panels[i], sensor, ray));
    if (panels[i].contains(pixel)) return DetectorHit{i, pixel};
  }
  return std::nullopt;
}

Vec3 Detector::ray_through(PixelPosition pixel) const {
  return friedel::ray_through(panels[panel_at(pixel)], sensor, shifts.corrected(pixel));
}

}  // namespace friedel
