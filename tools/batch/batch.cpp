#include "tools/batch/batch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "common/log.h"
#include "reader/candidates.h"
#include "reader/folder_tree.h"
#include "tools/batch/names.h"
#include "tools/batch/output_folder.h"
#include "tools/batch/record.h"
#include "tools/batch/schedule.h"
#include "tools/batch/worker_process.h"

namespace friedel::batch {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// What would fail for every data set is refused once.
void check_options(const Options& options) {
  for (const std::string& root : options.process.inputs) {
    std::error_code error;
    const fs::file_status status = fs::status(root, error);
    if (status.type() == fs::file_type::not_found) throw FileError(root, "no such folder");
    if (error) throw FileError(root, "cannot be read: " + error.message());
    if (!fs::is_directory(status)) throw FileError(root, "is not a folder. Name its folder, or use friedel process.");
  }
  if (options.output.empty()) throw UsageError("-o: the folder's name is empty");
  if (const auto& mask = options.process.overrides.mask_file; mask && stamp_of(*mask).empty())
    throw FileError(*mask, "no such file");
  ReductionArguments reduction = options.process.reduction;
  reduction.output.prefix = fs::path(options.output) / "batch";
  prepare_reduction(reduction, {});
}

/// Rank 0: hands out the tasks, to its own workers too, and keeps the table.
class Leader {
 public:
  Leader(const Options& options, Ranks& ranks)
      : options_(options),
        ranks_(ranks),
        folder_(options.output, options.process.inputs),
        schedule_(options, ranks.size()),
        workers_(options) {}

  int run() {
    for (const TreeFolder& folder : walk_folders(options_.process.inputs, holds_results)) plan_survey(folder);
    while (!schedule_.is_over() && !schedule_.why_no_rank_is_left()) {
      hand_out_tasks();
      keep_table_current();
      if (const auto outcome = workers_.outcome(ranks_.size() > 1 ? 10ms : 100ms)) accept(0, *outcome);
      while (const auto message = ranks_.try_receive(Topic::task))
        accept(message->rank, unpack<Outcome>(message->bytes));
    }
    for (int rank = 1; rank < ranks_.size(); ++rank) ranks_.send(rank, Topic::task, {});
    return conclude();
  }

 private:
  void plan_survey(const TreeFolder& folder) {
    const std::string name =
        folder_.name_of(folder.root) + (folder.below.empty() ? "" : "/" + result_name(folder.below));
    try {
      if (!folder.fault.empty()) throw Error(2, folder.fault);
      Survey survey{folder.path, name};
      for (const Candidate& candidate : list_candidates(folder.path)) survey.sources.push_back(candidate.inputs[0]);
      if (!survey.sources.empty()) schedule_.add(std::move(survey));
    } catch (const Error& error) {
      log::error(message_line(error.what()));
      schedule_.add(unreadable(name + "/", folder.path, error.what()));
    }
  }

  void hand_out_tasks() {
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const std::optional<Task> task = schedule_.next(rank);
      if (!task) continue;
      is_table_stale_ = true;
      if (rank == 0) {
        workers_.start(*task);
      } else {
        ranks_.send(rank, Topic::task, pack(*task));
      }
    }
  }

  void accept(int rank, const Outcome& outcome) {
    is_table_stale_ = true;
    const bool was_processing = schedule_.is_processing(rank, outcome.worker);
    const std::string where = ranks_.size() > 1 ? fmt::format(" on rank {}", rank) : "";
    if (outcome.kind == Outcome::Kind::gpu_failed || outcome.kind == Outcome::Kind::gpu_absent)
      log::warning(fmt::format("a data set was given back{}: {}", where, outcome.cause));
    for (const Entry& entry : schedule_.accept(rank, outcome)) {
      const BatchRow& row = entry.row;
      if (row.status == BatchStatus::failed || (was_processing && row.status == BatchStatus::no_result)) {
        log::error(fmt::format("{}{}: {}", row.name, where, row.message));
      } else if (was_processing) {
        log::info(fmt::format("Processed {}{}; {} to go", row.name, where, schedule_.remaining()));
      } else if (row.status != BatchStatus::skipped) {
        ++finished_earlier_;
      }
    }
  }

  std::vector<BatchRow> rows() const {
    std::vector<BatchRow> all;
    for (const auto& [name, entry] : schedule_.entries()) all.push_back(entry.row);
    return all;
  }

  void keep_table_current() {
    const double began = elapsed_seconds();
    if (!is_table_stale_ || began < next_table_) return;
    folder_.write_table(rows(), !schedule_.is_surveying(), false);
    is_table_stale_ = false;
    // However long the table is, writing it takes a small part of the time.
    next_table_ = began + std::max(0.5, 20 * (elapsed_seconds() - began));
  }

  int conclude() {
    const std::vector<BatchRow> all = rows();
    if (all.empty()) {
      log::error(fmt::format("there is no master file and no series of images below {}",
                             visible(fmt::format("{}", fmt::join(options_.process.inputs, ", ")))));
      return 2;
    }
    folder_.write_table(all, !schedule_.is_surveying(), schedule_.is_over());
    int status = 0;
    for (const auto& [name, entry] : schedule_.entries()) {
      const std::string summary = row_summary(entry.row);
      fmt::print("{:<9}  {}{}\n", status_name(entry.row.status), name, summary.empty() ? "" : ": " + summary);
      status = std::max(status, entry.exit_status);
    }
    const std::string earlier = finished_earlier_ > 0 ? fmt::format("; {} from an earlier run", finished_earlier_) : "";
    fmt::print("\n{}{}\nWrote {}\n", count_statuses(all), earlier, fmt::join(folder_.table_paths(), ", "));
    if (const auto cause = schedule_.why_no_rank_is_left()) {
      log::error(*cause);
      return GpuError::status;
    }
    if (std::ranges::count(all, BatchStatus::skipped, &BatchRow::status) < std::ssize(all)) return status;
    log::error("none of these files is a data set");
    return 2;
  }

  const Options& options_;
  Ranks& ranks_;
  OutputFolder folder_;
  Schedule schedule_;
  WorkerPair workers_;
  int finished_earlier_ = 0;
  bool is_table_stale_ = false;
  double next_table_ = 0;
};

void follow(const Options& options, Ranks& ranks) {
  WorkerPair workers(options);
  while (true) {
    if (const auto task = ranks.try_receive(Topic::task)) {
      if (task->bytes.empty()) return;
      workers.start(unpack<Task>(task->bytes));
    }
    if (const auto outcome = workers.outcome(10ms)) ranks.send(0, Topic::task, pack(*outcome));
  }
}

}  // namespace

int run_batch(const Options& options, Ranks& ranks) {
  if (ranks.rank() > 0) {
    follow(options, ranks);
    return 0;
  }
  check_options(options);
  return Leader(options, ranks).run();
}

}  // namespace friedel::batch
