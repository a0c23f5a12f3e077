#pragma once

#include <vector>

#include "reader/series.h"
#include "reader/xds/keywords.h"

namespace friedel::xds {

/// The series that the file's template names, with the file's starting angle and without the frames that it excludes.
/// Its DATA_RANGE= goes to `overrides`, unless the user chose frames. Throws FileError.
std::vector<Series> open_frames(const Keywords& file, HeaderOverrides& overrides, Purpose purpose, Warnings& warnings);

}  // namespace friedel::xds
