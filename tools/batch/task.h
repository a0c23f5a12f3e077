#pragma once

#include <string>
#include <vector>

#include "common/errors.h"
#include "pipeline/cluster/packing.h"
#include "report/batch_table.h"
#include "tools/arguments/process_options.h"

namespace friedel {

void members(auto& visit, BatchRow& x) {
  visit(x.name, x.input, x.status, x.message, x.prefix, x.report, x.log, x.figures);
}

}  // namespace friedel

/// `friedel batch`. Rank 0 keeps the schedule and the table. Each rank has a warm worker, a process of its own, so
/// that a crash or a lost GPU costs one data set and not the job. With a GPU it has two, and one loads and integrates
/// a data set while the other merges the one before.
namespace friedel::batch {

inline constexpr int workers_of_rank = 2;

struct Options {
  ProcessArguments process;  ///< Its inputs are the folders to search, and its prefix is unused
  std::string output = "friedel-batch";
  bool by_folder = false;
  std::optional<double> time_limit;
  std::string settings;  ///< All that a result depends on, but for its images
};

/// A data set, and how far it has come.
struct Entry {
  BatchRow row;
  std::string source;       ///< Its master, its first image, or its folder
  std::string fingerprint;  ///< Of its files and the settings
  int interruptions = 0;    ///< Earlier starts that came to no end
  int exit_status = 0;
  std::string gpu_failure;  ///< In this run
};

/// To find the data sets among some files of a folder.
struct Survey {
  std::string folder;
  std::string name;                  ///< Of its results
  std::vector<std::string> sources;  ///< The first input of each candidate
};

struct Task {
  enum class Kind { survey, process };

  Kind kind = Kind::survey;
  Survey survey;
  Entry entry;
  bool on_cpu = false;
  int worker = 0;  ///< Of its rank
};

struct Outcome {
  /// After `made_room`, the task goes on, but leaves its GPU to another.
  enum class Kind { answered, crashed, gpu_failed, gpu_absent, made_room };

  Kind kind = Kind::answered;
  std::vector<Entry> entries;  ///< If answered: those found, or the one processed
  std::string cause;           ///< Otherwise
  int worker = 0;
};

void members(auto& visit, Entry& x) {
  visit(x.row, x.source, x.fingerprint, x.interruptions, x.exit_status, x.gpu_failure);
}
void members(auto& visit, Survey& x) { visit(x.folder, x.name, x.sources); }
void members(auto& visit, Task& x) { visit(x.kind, x.survey, x.entry, x.on_cpu, x.worker); }
void members(auto& visit, Outcome& x) { visit(x.kind, x.entries, x.cause, x.worker); }

/// Where a data set's results go, below the output folder: a folder of their own, and its name again.
std::string prefix_of(const Entry& entry);

/// Gives it the status and the message of a run that ended with that exit status.
void mark_failed(Entry& entry, int exit_status, const std::string& message);

/// A row for a folder or a file in which no data sets could be sought.
Entry unreadable(const std::string& name, const std::string& path, const std::string& message);

}  // namespace friedel::batch
