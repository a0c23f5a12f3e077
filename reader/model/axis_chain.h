#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/errors.h"
#include "common/model/experiment.h"

namespace friedel {

/// A link of an imgCIF or NeXus `depends_on` chain, in the imgCIF frame.
struct Axis {
  std::string name;
  bool rotates = false;
  Vec3 vector, offset;
  double setting = 0;  ///< Degrees or mm
};

/// From the axis that carries the object to the one fixed in the laboratory.
using AxisChain = std::vector<Axis>;

/// For a chain past the limit of depth, which one that depends on itself soon reaches.
CorruptDataError chain_too_long(const std::string& axis);

Vec3 direction_in_laboratory(const AxisChain& chain, Vec3 direction);
Vec3 point_in_laboratory(const AxisChain& chain, Vec3 point);

/// The chain's rotations, with link `scanned` as the scanned one. Nothing if that has no direction.
std::optional<Goniometer> goniometer_of(const AxisChain& chain, std::size_t scanned);

/// Whether a vector from a header can be normalised.
bool is_direction(Vec3 vector);

}  // namespace friedel
