#include "tools/batch/schedule.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "tools/batch/names.h"

namespace friedel::batch {
namespace {

constexpr int interruptions_to_run_alone = 2;
/// After so many in a row it is the card, and not the data.
constexpr int most_gpu_failures = 3;

void give_up(Entry& entry, int exit_status, const std::string& cause) {
  mark_failed(entry, exit_status, cause);
  entry.row.log = prefix_of(entry) + ".log";
}

}  // namespace

Schedule::Schedule(const Options& options, int ranks) : options_(options), ranks_(ranks) {}

void Schedule::add(Survey survey) {
  surveys_.push_back(std::move(survey));
  ++open_surveys_;
}

void Schedule::add(Entry entry) {
  const std::string name = entry.row.name;
  if (entry.row.status == BatchStatus::waiting) queue_.emplace(entry.interruptions, name);
  entries_[name] = std::move(entry);
}

std::size_t Schedule::remaining() const {
  const auto processes = [](const std::optional<Task>& task) { return task && task->kind == Task::Kind::process; };
  std::size_t count = queue_.size();
  for (const Rank& rank : ranks_) count += std::ranges::count_if(rank.tasks, processes);
  return count;
}

std::optional<Task> Schedule::next(int number) {
  Rank& rank = ranks_[number];
  const auto idle = std::ranges::find(rank.tasks, false, &std::optional<Task>::has_value);
  if (rank.occupant || idle == rank.tasks.end() || is_retired(rank)) return std::nullopt;
  std::optional<Task>& task = *idle;
  if (!surveys_.empty()) {
    task = Task{.kind = Task::Kind::survey, .survey = std::move(surveys_.front())};
    surveys_.pop_front();
  } else {
    if (queue_.empty()) return std::nullopt;
    const int interruptions = queue_.begin()->first;
    if (interruptions > 0 && is_surveying()) return std::nullopt;
    if (interruptions >= interruptions_to_run_alone && busy_ > 0) return std::nullopt;
    Entry& entry = entries_.at(queue_.begin()->second);
    queue_.erase(queue_.begin());
    entry.row.status = BatchStatus::running;
    task = Task{.kind = Task::Kind::process, .entry = entry};
    std::string& gpu_failure = task->entry.gpu_failure;
    if (rank.gpu_failures >= most_gpu_failures) gpu_failure = rank.gpu_failure;
    task->on_cpu = !gpu_failure.empty() && options_.process.resources.device != DeviceChoice::gpu;
  }
  ++busy_;
  rank.occupant = task->worker = static_cast<int>(idle - rank.tasks.begin());
  return task;
}

std::vector<Entry> Schedule::accept(int number, const Outcome& outcome) {
  Rank& rank = ranks_[number];
  if (rank.occupant == outcome.worker) rank.occupant.reset();
  if (outcome.kind == Outcome::Kind::made_room) return {};
  const Task task = *std::exchange(rank.tasks[outcome.worker], std::nullopt);
  --busy_;
  std::vector<Entry> ended =
      task.kind == Task::Kind::survey ? accept_survey(task.survey, outcome) : accept_result(rank, task, outcome);
  for (const Entry& entry : ended) add(entry);
  std::erase_if(ended, [](const Entry& entry) { return entry.row.status == BatchStatus::waiting; });
  return ended;
}

std::vector<Entry> Schedule::accept_survey(const Survey& survey, const Outcome& outcome) {
  --open_surveys_;
  if (outcome.kind == Outcome::Kind::answered) return outcome.entries;
  if (options_.by_folder) return {unreadable(survey.name, survey.folder, outcome.cause)};
  if (survey.sources.size() == 1) {
    const std::filesystem::path source = survey.sources[0];
    return {unreadable(survey.name + "/" + result_name(source.filename().string()), source, outcome.cause)};
  }
  // One damaged file must not cost its neighbours.
  for (const std::string& source : survey.sources) add(Survey{survey.folder, survey.name, {source}});
  return {};
}

std::vector<Entry> Schedule::accept_result(Rank& rank, const Task& task, const Outcome& outcome) {
  if (outcome.kind == Outcome::Kind::answered) {
    if (!task.on_cpu) rank.gpu_failures = 0;
    return outcome.entries;
  }
  Entry entry = entries_.at(task.entry.row.name);
  entry.row.status = BatchStatus::waiting;
  if (outcome.kind == Outcome::Kind::crashed) {
    give_up(entry, 2, outcome.cause);
    return {entry};
  }
  rank.gpu_failure = outcome.cause;
  if (outcome.kind == Outcome::Kind::gpu_absent) {
    rank.gpu_failures = most_gpu_failures;
    return {entry};
  }
  ++rank.gpu_failures;
  if (!entry.gpu_failure.empty()) give_up(entry, GpuError::status, outcome.cause);
  entry.gpu_failure = outcome.cause;
  return {entry};
}

// A rank that fails at once would otherwise get most of the data sets.
bool Schedule::is_retired(const Rank& rank) const {
  return rank.gpu_failures >= most_gpu_failures && options_.process.resources.device == DeviceChoice::gpu;
}

std::optional<std::string> Schedule::why_no_rank_is_left() const {
  if (!std::ranges::all_of(ranks_, [&](const Rank& rank) { return is_retired(rank); })) return std::nullopt;
  return ranks_[0].gpu_failure;
}

}  // namespace friedel::batch
