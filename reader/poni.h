#pragma once

#include <optional>
#include <string>

#include "reader/data_set.h"

namespace friedel {

/// A calibration by pyFAI, in mm, Å and radians. Axis 1 is the slow one.
struct Poni {
  std::string path;
  double distance = 0, poni1 = 0, poni2 = 0, rot1 = 0, rot2 = 0, rot3 = 0;
  std::optional<double> pixel1, pixel2, wavelength;
  std::optional<std::pair<double, double>> shape;  ///< Rows and columns
  int orientation = 3;
  /// Only if the calibration allowed for parallax.
  std::string sensor_material;
  double sensor_thickness = 0;

  /// The panel of an image. Throws FileError if the calibration is for another size.
  Panel panel(int width, int height, double pixel_width, double pixel_height) const;
};

/// Versions 1, 2, 2.1 and 3. Throws FileError.
Poni read_poni(const std::string& path);

/// Replaces the panels and the beam's direction. `overrides` rank higher than the calibration.
void calibrate(Experiment& experiment, const Poni& poni, const HeaderOverrides& overrides);

/// As open_data_set, but the geometry is the calibration's, and the headers need have none. `overrides` rank higher
/// still. The wavelength is zero if nothing gives one and it is not needed.
DataSet open_calibrated(const std::vector<std::string>& inputs, const HeaderOverrides& overrides, const Poni& poni,
                        bool needs_wavelength);

}  // namespace friedel
