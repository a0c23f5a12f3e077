#include "image_analysis/decode/pixel_rules.h"

#include <algorithm>

namespace friedel {

PixelRules::PixelRules(const Detector& detector, PixelType pixel_type)
    : type(pixel_type),
      pedestal(static_cast<float>(detector.pedestal)),
      photons_per_unit(static_cast<float>(1 / detector.gain)),
      counts_photons(detector.gain == 1 && detector.pedestal == 0) {
  const double values = std::ldexp(1.0, 8 * bytes_per_pixel(type));
  const double type_min = is_signed(type) ? -values / 2 : 0, type_max = type_min + values - 1;
  // Detectors mark saturation with the type's largest value.
  const double top = std::min({detector.trusted_max, type_max - 1, most_counts * detector.gain + detector.pedestal});
  lowest = static_cast<std::int64_t>(std::ceil(std::clamp(detector.trusted_min, type_min, type_max)));
  highest = static_cast<std::int64_t>(std::floor(std::max(top, type_min)));
  has_large_counts = (top - detector.pedestal) / detector.gain > pixel_code::large;
}

}  // namespace friedel
