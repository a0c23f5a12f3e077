#pragma once

#include "reader/nexus/hdf5.h"
#include "reader/series.h"

namespace friedel {

/// Adds what the group `friedel` of a master that the live service wrote says to a series whose frames are listed.
/// Returns whether there is such a group, of a known version.
bool read_own_record(const hdf5::Node& entry, Series& series);

}  // namespace friedel
