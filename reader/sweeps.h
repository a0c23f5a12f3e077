#pragma once

#include <vector>

#include "reader/series.h"

namespace friedel {

/// The sweeps within the frames that `overrides` selects from a series; none if it selects none. Throws FileError.
std::vector<Sweep> make_sweeps(const Series& series, const HeaderOverrides& overrides, Purpose purpose,
                               Warnings& warnings);

}  // namespace friedel
