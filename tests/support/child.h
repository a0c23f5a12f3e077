#pragma once

#include <future>
#include <string>
#include <vector>

#include "tests/support/support.h"

namespace friedel::test {

/// Seconds on a clock that all processes share.
double machine_seconds();

/// A running program from the folder of this test program. If it has not ended with this object, it is killed.
class Child {
 public:
  /// `variables` are NAME=VALUE, and come before the inherited ones.
  Child(const std::string& program, const std::vector<std::string>& arguments, std::vector<std::string> variables = {});
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void signal(int number) const;
  /// Standard error so far.
  std::string log() const { return read_text(folder_ / "err"); }
  bool ends_within(double seconds) const;
  /// Kills it after `seconds`.
  ProgramRun wait(double seconds = 280) const;
  /// In machine_seconds(). Waits for it.
  double ended_at() const { return end_.get().time; }

 private:
  struct End {
    int status;
    double time;
  };

  TemporaryFolder folder_;
  int id_ = 0;
  std::shared_future<End> end_;
};

}  // namespace friedel::test
