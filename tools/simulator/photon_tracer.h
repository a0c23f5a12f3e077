#pragma once

#include <cstdint>
#include <vector>

#include "tools/simulator/passages.h"

namespace friedel::simulator {

struct Photon {
  std::int32_t frame = 0;
  std::uint32_t pixel = 0;
};

/// No spot profile is assumed. Each photon draws its mosaic block, direction, wavelength, place in the crystal and
/// depth in the sensor, and then meets the diffraction condition exactly.
class PhotonTracer {
 public:
  PhotonTracer(const Case& settings, const Experiment& experiment);

  /// Appends the passage's photons that the sensor absorbs during the scan.
  void trace(const Passage& passage, std::vector<Photon>& photons) const;

 private:
  Case settings_;
  Panel panel_;
  double thickness_;
  Vec3 axis_;
  /// Quantiles, which 16 random bits choose among.
  std::vector<float> normal_deviates_, free_paths_;
};

}  // namespace friedel::simulator
