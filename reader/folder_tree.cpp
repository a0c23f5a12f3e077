#include "reader/folder_tree.h"

#include <deque>
#include <filesystem>
#include <set>

#include "common/errors.h"
#include "reader/collector.h"
#include "reader/images/file_names.h"

namespace friedel {
namespace {

namespace fs = std::filesystem;

bool leads_up(const std::string& link, const std::string& folder) {
  const std::string target = (fs::path(identity_of(link)) / "").string();
  return (identity_of(folder) + "/").starts_with(target);
}

}  // namespace

std::vector<TreeFolder> walk_folders(const std::vector<std::string>& roots,
                                     const std::function<bool(const std::string&)>& is_excluded) {
  std::deque<TreeFolder> waiting, links;
  for (std::size_t root = 0; root < roots.size(); ++root) waiting.push_back({roots[root], root});
  std::vector<TreeFolder> found;
  std::set<std::string> seen;
  while (!waiting.empty() || !links.empty()) {
    std::deque<TreeFolder>& next = waiting.empty() ? links : waiting;
    TreeFolder folder = std::move(next.front());
    next.pop_front();
    if (!seen.insert(identity_of(folder.path)).second) continue;
    try {
      for (const std::string& path : list_folder(folder.path, true)) {
        std::error_code ignored;
        const bool is_link = fs::is_symlink(path, ignored);
        if (is_excluded(path) || (is_link && (leads_up(path, folder.path) || leads_up(path, roots[folder.root]))))
          continue;
        (is_link ? links : waiting).push_back({path, folder.root, folder.below / fs::path(path).filename()});
      }
    } catch (const FileError& error) {
      folder.fault = error.what();
    }
    found.push_back(std::move(folder));
  }
  return found;
}

}  // namespace friedel
