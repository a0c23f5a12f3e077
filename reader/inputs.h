#pragma once

#include <string>
#include <vector>

#include "reader/series.h"

namespace friedel {

/// The series in master files, folders, image files and templates. What cannot be read in a folder is left out, with
/// a warning, if something else can. Throws FileError.
std::vector<Series> find_series(const std::vector<std::string>& inputs, Purpose purpose, Warnings& warnings);

}  // namespace friedel
