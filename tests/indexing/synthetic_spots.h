#pragma once

#include <cstdint>
#include <vector>

#include "indexing/indexing.h"

namespace friedel::test {

/// A sweep's spots, as a spot finder would report them from a known crystal.
struct Scene {
  Cell cell{54.3, 58.4, 66.9};
  char centring = 'P';
  double wavelength = 0.98, distance = 200, d_min = 2.5;
  double start = 0, step = 0.5;
  int frames = 60;
  double mosaicity = 0.08;
  double share_found = 1;  ///< Of the reflections
  double slip = 0;         ///< Degrees, over the scan
  double growth = 0;       ///< Of the cell, over the scan
  std::uint64_t seed = 1;  ///< Also sets the orientation
};

struct PlantedSweep {
  Experiment truth;
  SweepSpots input;             ///< Its header lacks the truth's small tilts
  std::vector<Miller> indices;  ///< On the scene's cell, for the first of the spots
};

Experiment true_experiment(const Scene& scene);
PlantedSweep plant(const Scene& scene, const Experiment& truth);
inline PlantedSweep plant(const Scene& scene) { return plant(scene, true_experiment(scene)); }

/// Spots anywhere, or on the rings of ice.
void add_noise(PlantedSweep& sweep, int count, double counts = 15);
void add_ice(PlantedSweep& sweep, int count);

IndexingResult index_sweeps(const std::vector<SweepSpots>& sweeps, const IndexingOptions& options = {});

/// From the found indices to the planted ones, as the two crystals' orientations give it.
Mat3 change_to_truth(const PlantedSweep& planted, const IndexedSweep& found);
/// The share of the planted spots that got their planted indices; 0 if the cell has the wrong volume or hand.
double share_right(const PlantedSweep& planted, const IndexedSweep& found, int lattice_points = 1);
/// The root mean square distance between true and found predictions, in pixels and in degrees times zeta.
std::pair<double, double> prediction_error(const PlantedSweep& planted, const IndexedSweep& found);

std::vector<std::string> warning_codes(const IndexingResult& result);

}  // namespace friedel::test
