#pragma once

#include <optional>
#include <string>

#include "reader/series.h"

namespace friedel {

/// Reads an NXmx or Eiger master file. Nothing for an HDF5 file that describes no detector, such as a data file.
/// Throws FileError.
std::optional<Series> open_master(const std::string& path);

}  // namespace friedel
