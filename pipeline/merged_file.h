#pragma once

#include <string>

#include "scaling/merged_data.h"

namespace friedel {

/// The intensities and free flags of a merged MTZ file. A reflection without a flag gets -1.
/// Throws FileError.
MergedData read_merged_data(const std::string& path);

}  // namespace friedel
