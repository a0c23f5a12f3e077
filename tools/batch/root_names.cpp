#include "tools/batch/root_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "reader/images/file_names.h"
#include "tools/batch/names.h"
#include "tools/json_file.h"
#include "writer/staged_files.h"

namespace friedel::batch {
namespace {

namespace fs = std::filesystem;

struct Root {
  std::string name;
  /// The second is from the output folder. It is still right after the two were moved together.
  std::string path, relative_path;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Root, name, path, relative_path)

/// c, b_c, a_b_c and so on for /a/b/c, and then numbers.
std::string name_at_depth(fs::path path, int depth) {
  std::string name = path.has_filename() ? path.filename() : "root";
  for (; depth > 1 && path.parent_path().has_filename() && name.size() < 60; --depth) {
    path = path.parent_path();
    name = path.filename().string() + "_" + name;
  }
  return result_name(depth > 1 ? fmt::format("{}_{}", name, depth) : name);
}

/// As the user wrote it, because a link's name says more than its target's.
fs::path spelling_of(const std::string& root) {
  const fs::path path = fs::absolute(root).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

std::string new_name(const fs::path& output, const std::string& root, const std::vector<std::string>& roots,
                     const std::vector<Root>& known) {
  for (int depth = 1;; ++depth) {
    const std::string name = name_at_depth(spelling_of(root), depth);
    const auto would_share_it = [&](const std::string& other) {
      return name_at_depth(spelling_of(other), depth) == name && identity_of(other) != identity_of(root);
    };
    constexpr int deepest_comparison = 8;
    const bool is_ambiguous = depth <= deepest_comparison && std::ranges::any_of(roots, would_share_it);
    if (!is_ambiguous && std::ranges::count(known, name, &Root::name) == 0 && !fs::exists(output / name)) return name;
  }
}

}  // namespace

std::vector<std::string> name_roots(const fs::path& output, const std::vector<std::string>& roots) {
  const fs::path list = output / ".friedel-batch.json";
  std::vector<Root> known;
  if (fs::exists(list))
    known = read_json_file(list, [](const Json& json) { return json.at("folders").get<std::vector<Root>>(); });

  std::vector<std::string> names;
  for (const std::string& given : roots) {
    const fs::path real = identity_of(given);
    Root root{"", result_name(real.string()), result_name(real.lexically_relative(identity_of(output)).string())};
    auto same = std::ranges::find(known, root.path, &Root::path);
    if (same == known.end()) same = std::ranges::find(known, root.relative_path, &Root::relative_path);
    root.name = same != known.end() ? same->name : new_name(output, given, roots, known);
    names.push_back(root.name);
    (same != known.end() ? *same : known.emplace_back()) = root;
  }
  write_whole_file(list, {.head = Json{{"format_version", 1}, {"folders", known}}.dump(2) + "\n"});
  return names;
}

}  // namespace friedel::batch
