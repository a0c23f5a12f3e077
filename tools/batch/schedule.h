#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tools/batch/task.h"

namespace friedel::batch {

/// Who does what next, and what has come of each data set.
///
/// A data set that was interrupted may be what killed the job. So it goes after the others, and after a second time it
/// runs alone, where it can take no other's work with it.
class Schedule {
 public:
  Schedule(const Options& options, int ranks);

  void add(Survey survey);
  void add(Entry entry);

  /// Nothing if the rank is busy, or has to wait.
  std::optional<Task> next(int rank);
  /// Of one of the rank's tasks. Returns the data sets that have come to their end with it.
  std::vector<Entry> accept(int rank, const Outcome& outcome);

  bool is_surveying() const { return open_surveys_ > 0; }
  bool is_processing(int rank, int worker) const { return ranks_[rank].tasks[worker]->kind == Task::Kind::process; }
  bool is_over() const { return !is_surveying() && queue_.empty() && busy_ == 0; }
  /// Under --device gpu, a rank whose GPU is absent or keeps failing gets no more work.
  std::optional<std::string> why_no_rank_is_left() const;
  /// Data sets that are running or waiting.
  std::size_t remaining() const;
  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  struct Rank {
    std::array<std::optional<Task>, workers_of_rank> tasks;
    std::optional<int> occupant;  ///< The worker whose task leaves no room for another
    int gpu_failures = 0;         ///< In a row
    std::string gpu_failure;
  };

  std::vector<Entry> accept_survey(const Survey& survey, const Outcome& outcome);
  std::vector<Entry> accept_result(Rank& rank, const Task& task, const Outcome& outcome);
  bool is_retired(const Rank& rank) const;

  const Options& options_;
  std::vector<Rank> ranks_;
  std::deque<Survey> surveys_;
  std::map<std::string, Entry> entries_;         ///< By name
  std::set<std::pair<int, std::string>> queue_;  ///< Interruptions and name
  int open_surveys_ = 0, busy_ = 0;
};

}  // namespace friedel::batch
