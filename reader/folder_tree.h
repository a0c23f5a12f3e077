#pragma once

#include <functional>
#include <string>
#include <vector>

namespace friedel {

struct TreeFolder {
  std::string path;
  std::size_t root = 0;
  std::string below;  ///< The path from that root; empty for the root itself
  std::string fault;  ///< Why it cannot be read
};

/// The roots and the folders below them, each once. Symbolic links are followed, unless they lead back up, and a
/// folder with a real path in the tree is found under that. Hidden folders, and those for which `is_excluded` holds,
/// are not entered.
std::vector<TreeFolder> walk_folders(const std::vector<std::string>& roots,
                                     const std::function<bool(const std::string&)>& is_excluded);

}  // namespace friedel
