#pragma once

#include <span>
#include <vector>

#include "common/host_array.h"
#include "common/model/spot.h"
#include "integration/profile/spot_shape.h"

namespace friedel {

/// A strong spot from which the profile model is learnt.
struct ProfileSample {
  const Experiment* experiment = nullptr;
  Spot spot;
  Prediction prediction;
  BlurResponse response;
};

/// The strongest clean spots of each ring of the detector and part of the scan: a few thousand at most.
/// `indices` are {0, 0, 0} for spots that the crystal does not explain.
HostArray<ProfileSample> choose_profile_samples(const Experiment& experiment, std::span<const Spot> spots,
                                                std::span<const Miller> indices, int scan_parts = 8);

/// What the spot finder would report for a reflection.
struct ExpectedSpot {
  Vec3 centroid;
  Covariance moments{};
  double counts = 0;
};

/// Spots are cut into pixels and frames, lose their fringes to the threshold, and end with the scan. Putting the
/// model through the same lets the two be compared with no correction for any of it.
ExpectedSpot expect_spot(const ProfileSample& sample, const Covariance& covariance, double photons);

}  // namespace friedel
