#pragma once

#include <array>
#include <optional>
#include <vector>

#include "integration/engine/shoebox.h"
#include "integration/prediction.h"

namespace friedel {

/// Of x, y (pixels) and z (frames): xx, yy, zz, xy, xz, yz.
using Covariance = std::array<double, 6>;

inline Covariance outer_product(Vec3 v) { return {v.x * v.x, v.y * v.y, v.z * v.z, v.x * v.y, v.x * v.z, v.y * v.z}; }

/// What spreads a reflection's photons. Each has a variance: of an angle in radians, a relative change, or a length
/// in Å⁻¹, mm or pixels. A spread of wavelengths acts as strain does.
enum Blur {
  mosaic,
  domain_size,
  strain,
  divergence_x,
  divergence_y,
  source_x,
  source_y,
  source_z,
  point_spread,
  /// Two tensors in the sample's frame, in the order of Covariance: of the turns between a crystal's pieces, and of
  /// the lit volume.
  split,
  needle = split + 6,
  blurs = needle + 6
};
using BlurVariances = std::array<double, blurs>;

/// What moves spots from their predicted places: a shift of the lit volume in the laboratory, in mm; the detector's
/// tilts; and in the sample's frame, a turn of the crystal in radians and the strain of its reciprocal cell, in the
/// order of Covariance.
enum Drift { source_shift = 0, crystal_turn = 3, detector_tilt = 6, lattice_strain = 8, drifts = lattice_strain + 6 };
using Drifts = std::array<double, drifts>;

/// The pieces of a split crystal.
struct CrystalPieces {
  /// A turn in radians and then a shift in mm, in the sample's frame.
  using Offset = std::array<double, 6>;

  BlurVariances variances{};  ///< Of each
  std::array<Offset, SplitShape::pieces> offsets{};
  std::array<double, SplitShape::pieces> shares{};  ///< The rest of the photons spread as the whole spot does
};

/// How each blur, at unit variance, spreads one reflection, and how each drift moves it.
struct BlurResponse {
  std::array<Covariance, blurs> of_blur;
  std::array<Vec3, drifts> of_drift;
  std::array<Vec3, 6> of_offset;
  Covariance of_sensor;  ///< From the depth at which photons are absorbed, which is known

  Covariance covariance(const BlurVariances& variances) const;
  Prediction moved(Prediction prediction, const Drifts& by) const;
  Prediction of_piece(Prediction prediction, const CrystalPieces::Offset& offset) const;
};

/// The sizes of one sweep's spots.
struct ProfileModel {
  /// At evenly spaced points from the scan's start to its end; one if they do not vary.
  std::vector<BlurVariances> along_scan;
  /// How far spots lie from their predictions: variances in pixels², and for z as a share of the spot's own.
  std::array<double, 3> prediction_error{};
  /// At evenly spaced points likewise.
  std::vector<Drifts> drifts_along_scan{Drifts{}};
  std::optional<CrystalPieces> pieces{};

  BlurVariances at(double progress) const;
  Drifts drifts_at(double progress) const;
};

/// A ProfileModel at one point of the scan, on the laboratory's axes.
struct LaboratoryProfile {
  BlurVariances variances;
  Drifts drifts;
  std::array<double, 3> prediction_error;
  Mat3 turns, sources;  ///< The covariances of the crystal's orientation and of the rays' origins
  Mat3 deformation;     ///< What the drifts add to a scattering vector
};

/// With the box's own widths, and all photons left to it.
inline SplitShape without_pieces(const Shoebox& box) {
  return {box.sigma_z, box.x_per_z, box.y_per_z, box.xx, box.xy, box.yy};
}

/// The squared correlation of two like Gaussians, as seen through pixels and frames.
double likeness(const Shoebox& box, const Shoebox& other);

/// What the reflections of one sweep share.
class SpotGeometry {
 public:
  explicit SpotGeometry(const Experiment& experiment)
      : experiment_(experiment),
        axis_(experiment.goniometer.rotation_axis()),
        across_(unit(cross(experiment.beam.direction, axis_))) {}

  BlurResponse response(const Prediction& prediction) const;
  /// Its frames may lie beyond the scan.
  Shoebox shoebox(const Prediction& prediction, const Covariance& covariance) const;
  LaboratoryProfile profile_at(const ProfileModel& model, double z) const;
  /// What the response gives with the model's variances and drifts, at a fraction of its cost.
  Shoebox shoebox(const Prediction& prediction, const LaboratoryProfile& profile) const;
  Shoebox shoebox(const Prediction& prediction, const ProfileModel& model) const {
    return shoebox(prediction, profile_at(model, prediction.z));
  }
  /// The model must have pieces.
  SplitShape split_shape(const Prediction& prediction, const BlurResponse& own, const ProfileModel& model) const;
  /// The factor from recorded photons to intensity: Lorentz, polarisation and the sensor's efficiency.
  double correction(const Prediction& prediction) const;
  double zeta(const Prediction& prediction) const;

 private:
  struct Levers;

  Levers levers(const Prediction& prediction) const;
  Vec3 ray(const Prediction& prediction) const { return unit(prediction.scattering + experiment_.beam.s0()); }

  const Experiment& experiment_;
  Vec3 axis_;
  Vec3 across_;  // At right angles to that and to the beam
};

}  // namespace friedel
