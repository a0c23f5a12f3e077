#pragma once

#include <string>
#include <vector>

namespace friedel {

/// One case, with one device and one number of workers.
struct CaseRun {
  enum class Verdict { same, recorded, changed, failed };

  std::string name;
  std::string variant;  ///< Such as "gpu-3"
  double seconds = 0;
  Verdict verdict = Verdict::same;
  int status = 0;       ///< Of the program
  std::string message;  ///< One line
  std::string details;

  bool passed() const { return verdict == Verdict::same || verdict == Verdict::recorded; }
};

/// A table of the runs, and then the details of each that did not pass.
std::string regression_table(const std::vector<CaseRun>& runs);
std::string junit_xml(const std::string& suite, const std::vector<CaseRun>& runs);

}  // namespace friedel
