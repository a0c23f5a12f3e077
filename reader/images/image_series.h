#pragma once

#include <string>
#include <vector>

#include "reader/series.h"

namespace friedel {

/// Files whose names differ only in their last number, in the order of that number. The groups are in the order of
/// their names. Of a file and its compressed copy, one stays.
std::vector<std::vector<std::string>> group_by_template(const std::vector<std::string>& paths);

/// Reads the headers of one such group, in parallel. A new series starts wherever the set-up changes.
/// Throws FileError if no file can be read.
std::vector<Series> open_image_series(const std::vector<std::string>& paths);

}  // namespace friedel
