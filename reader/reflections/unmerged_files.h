#pragma once

#include <string>
#include <vector>

#include "common/model/unmerged_data.h"
#include "common/warning.h"

namespace friedel {

struct UnmergedFiles {
  /// On the axes of the first file, without the observations that their program rejected.
  UnmergedData data;
  std::vector<std::string> sweep_names;  ///< The file of each sweep
  Warnings warnings;
};

/// Reads unmerged MTZ, XDS_ASCII.HKL and INTEGRATE.HKL files, compressed or not, and told apart by their content.
/// Throws FileError.
UnmergedFiles read_unmerged_files(const std::vector<std::string>& paths);

}  // namespace friedel
