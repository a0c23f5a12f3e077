#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/backend.h"

namespace friedel::test {

/// A stream on the first GPU. Skips the test where there is none. Tag such tests [gpu].
Backend gpu_or_skip();

/// A path below the folder of measured data and cases: $FRIEDEL_SHARED, or ../shared beside the source.
/// Skips the test where it is absent.
std::filesystem::path shared_or_skip(const std::string& relative);

/// The checkout: $FRIEDEL_SOURCE, or else the working folder.
std::filesystem::path source_folder();

/// A new empty folder, removed with all its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return (path_ / name).string(); }

 private:
  std::filesystem::path path_;
};

std::string read_text(const std::filesystem::path& path);
void write_text(const std::filesystem::path& path, const std::string& text);

struct ProgramRun {
  int status = 0;  ///< 128 + the signal, if one ended it
  std::string out, err;
};

/// Runs the friedel program that was built beside this test program.
ProgramRun run_friedel(const std::vector<std::string>& arguments);

}  // namespace friedel::test
