#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reader/model/axis_chain.h"
#include "reader/model/header.h"
#include "reader/nexus/hdf5.h"

namespace friedel {

/// From NeXus's McStas frame to imgCIF's.
constexpr Vec3 from_mcstas(Vec3 vector) { return {0 - vector.x, vector.y, 0 - vector.z}; }

/// A field's first value in mm. One without units is taken to be in metres.
std::optional<double> length_of(const hdf5::Node& field);

/// A field's values in degrees.
std::vector<double> angles_of(const hdf5::Node& field);

/// The axis at `path`, which may be relative to the group that holds `referrer`, and those that it depends on.
/// Empty for "." or no path. Throws CorruptDataError.
std::vector<hdf5::Node> axis_nodes(const hdf5::Node& referrer, const std::string& path);

/// At the first frame. Guessed units go into `header.doubts`.
Axis axis_of(const hdf5::Node& node, Header& header);
AxisChain chain_of(const std::vector<hdf5::Node>& nodes, Header& header);

}  // namespace friedel
