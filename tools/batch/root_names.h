#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace friedel::batch {

/// For each folder that is searched, the folder in `output` that takes its results. It is the one that an earlier
/// batch gave it, or else one that does not exist yet, named after as many of the path's last parts as tell it from
/// the others. A hidden file in `output` keeps the list. Throws FileError.
std::vector<std::string> name_roots(const std::filesystem::path& output, const std::vector<std::string>& roots);

}  // namespace friedel::batch
