#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/host_array.h"
#include "common/model/cell.h"
#include "common/model/cell_measurement.h"
#include "common/model/experiment.h"

namespace friedel {

/// One passage of one reflection through the Ewald sphere.
struct Observation {
  /// Measured from the pixels that remain, and less certain than its sigma says.
  static constexpr std::uint16_t overloaded = 1;
  /// On an ice ring that was seen in the images.
  static constexpr std::uint16_t on_ice_ring = 2;
  /// Left out of the merged intensities by scaling.
  static constexpr std::uint16_t rejected = 4;
  /// An overloaded peak may hold nearly all of the profile, and the strongest reflections matter most.
  static constexpr float least_overloaded_fraction = 0.02F;

  Miller hkl{};  ///< As observed: not moved to the asymmetric unit
  /// Of the whole reflection, corrected for the Lorentz factor, polarisation and the sensor's efficiency.
  float intensity = 0;
  /// Before scaling, from counting alone: sigma² = background_variance + variance_per_intensity * intensity.
  float sigma = 0;
  /// The two terms, so that a weight can come from the expected intensity and not from the observation's own
  /// counts. Both are zero where they are unknown, as in other programs' files.
  float background_variance = 0, variance_per_intensity = 0;
  float x = 0, y = 0, z = 0;  ///< Predicted: pixels as in PixelPosition, frames as in Scan
  float fraction = 1;         ///< The share of the profile that fell on usable pixels and frames
  float correction = 1;       ///< The factor that turned photons into `intensity`, before scaling
  float background = 0;       ///< Photons in one pixel of one frame
  float scale = 1;            ///< What scaling divided `intensity` by
  std::uint16_t sweep = 0;
  std::uint16_t flags = 0;

  bool operator==(const Observation&) const = default;
};

/// Growing it by resize() gives zeros, and not the defaults above.
using Observations = HostArray<Observation>;

/// The observations of one or more sweeps, before or after scaling.
struct UnmergedData {
  Cell cell;
  /// As gemmi spells it. Integration gives "P 1" on a primitive cell.
  std::string space_group = "P 1";
  /// Each sweep's crystal is on the axes of the observations' indices. Sweeps from another program's file may
  /// lack the crystal and the panels, but have a wavelength and a scan.
  std::vector<Experiment> sweeps;
  Observations observations;
  /// For each sweep, the spots that were found on each frame. Empty where the images were not seen.
  std::vector<std::vector<int>> spots_on_frames;
  /// For each crystal, on the axes that the first sweep was integrated on. Empty likewise.
  std::vector<CellMeasurement> cells;
};

}  // namespace friedel
