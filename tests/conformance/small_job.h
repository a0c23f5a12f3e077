#pragma once

#include <string>

#include "common/warning.h"
#include "pipeline/resources.h"
#include "tests/support/support.h"

namespace friedel::test {

/// A folder of images that take a fraction of a second. The header's axis is reversed, so the geometry probe runs.
const std::string& small_sweep();

struct JobOutcome {
  std::string md5s;  ///< Of the reflection files
  Warnings warnings;

  bool fell_back() const;
};

/// What `friedel process` does. Throws what it throws.
JobOutcome run_job(const ResourceOptions& options, const std::string& images = small_sweep());

/// The md5s of small_sweep() on the CPU.
const std::string& right_md5s();

/// Takes the log, down to its debug lines, while it lives.
class CapturedLog {
 public:
  CapturedLog();
  ~CapturedLog();
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;

  std::string text() const { return read_text(folder_ / "log"); }

 private:
  TemporaryFolder folder_;
  int earlier_;
};

}  // namespace friedel::test
