#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace friedel {

struct ChildOptions {
  std::string log;             ///< Takes both output streams. If empty, the child shares ours, and our log level
  std::string working_folder;  ///< If empty, ours
};

struct ChildRun {
  int status = 0;  ///< 128 + the signal, if one ended it
  double seconds = 0;
  std::size_t peak_memory = 0;  ///< Resident bytes
  std::string last_line;        ///< Of the log
};

/// Runs this program again and waits for it: what is timed or compared is then exactly what a user runs.
ChildRun run_child(const std::vector<std::string>& arguments, const ChildOptions& options = {});

/// This program, running beside us. It is asked to stop, and waited for, when this is destroyed.
class BackgroundChild {
 public:
  explicit BackgroundChild(const std::vector<std::string>& arguments, const ChildOptions& options = {});
  ~BackgroundChild();
  BackgroundChild(const BackgroundChild&) = delete;
  BackgroundChild& operator=(const BackgroundChild&) = delete;

  /// As in ChildRun, or nothing while it runs.
  std::optional<int> status();

 private:
  int process_;
  std::optional<int> status_;
};

/// A path that no command line takes for an option, and that holds in any working folder.
std::string absolute_path(const std::string& path);

}  // namespace friedel
