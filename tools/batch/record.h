#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/batch/task.h"

namespace friedel::batch {

/// The size and the time of a file, which change when it does. Empty if it is no file.
std::string stamp_of(const std::string& path);

/// Whether this or any other batch has put the results of a data set there.
bool holds_results(const std::string& folder);

/// The hidden file among a data set's results that says what they were made from, and whether they are complete.
class Record {
 public:
  Record(const std::string& output, Entry& entry);

  /// Fills in the entry if its work is finished, and otherwise counts how often that was interrupted.
  void recall();
  /// Before the work.
  void begin();
  /// After it. These also fill in the entry.
  void succeed(const std::vector<std::string>& paths);
  void fail(int exit_status, const std::string& message);

 private:
  std::vector<std::string> files_newer_than_record() const;
  void add_links();
  void write(const std::vector<std::string>& paths) const;

  Entry& entry_;
  std::filesystem::path output_, prefix_, folder_, path_;
};

}  // namespace friedel::batch
