#include "tools/batch/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "common/error_report.h"
#include "common/file_writing.h"
#include "common/log.h"
#include "pipeline/stills/stills_job.h"
#include "tools/batch/channel.h"
#include "tools/batch/record.h"
#include "tools/batch/survey.h"

namespace friedel::batch {
namespace {

/// While it lives, a file takes what `friedel process` would print.
class LogFile {
 public:
  explicit LogFile(const std::string& path) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0) throw unwritable(path, errno);
    usual_ = dup(STDERR_FILENO);
    dup2(file, STDERR_FILENO);
    close(file);
    if (level_ == log::Level::warning) log::set_level(log::Level::info);
  }
  ~LogFile() {
    log::set_level(level_);
    dup2(usual_, STDERR_FILENO);
    close(usual_);
  }
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;

 private:
  log::Level level_ = log::level();
  int usual_ = -1;
};

class Worker {
 public:
  explicit Worker(const Options& options) : options_(options) {}

  Outcome run(const Task& task) { return task.kind == Task::Kind::survey ? survey(task.survey) : process(task); }

 private:
  Outcome survey(const Survey& survey) const {
    try {
      return {.entries = run_survey(survey, options_)};
    } catch (const std::exception&) {
      return {.entries = {unreadable(survey.name + "/", survey.folder, current_error().message)}};
    }
  }

  /// Made on first use, so that a batch with nothing left to do does not start CUDA.
  const Resources& resources(bool on_cpu) {
    std::optional<Resources>& kept = on_cpu ? cpu_ : chosen_;
    ResourceOptions wanted = options_.process.resources;
    if (on_cpu) wanted.device = DeviceChoice::cpu;
    return kept ? *kept : kept.emplace(wanted);
  }

  /// For another data set: once its frames are done with if the GPU has room for both, or else once they have left it.
  /// Not without a GPU that both can use, or if two data sets might not fit into the host's memory.
  bool makes_room(const Resources& own, const std::string& next_stage) const {
    const bool holds_frames = next_stage == "profile_fitting";
    if (!holds_frames && next_stage != "scaling") return false;
    if (!own.can_share_gpus() || options_.process.resources.memory) return false;
    if (holds_frames && own.memory_budget() <= 2 * own.gpu_memory_in_use()) return false;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    if (const auto peak = static_cast<std::size_t>(usage.ru_maxrss) << 10; 4 * peak > own.reflection_budget())
      return false;
    if (!holds_frames) own.release_gpu_memory();
    write_message(STDIN_FILENO, pack(Outcome{Outcome::Kind::made_room}));
    return true;
  }

  ProcessResult reduce(const Task& task, const std::string& prefix) {
    ProcessArguments arguments = options_.process;
    arguments.inputs = inputs_of(task.entry, options_);
    arguments.reduction.output.prefix = prefix;
    bool has_made_room = false;
    StageClock clock([&](const std::string& stage, int, int) {
      has_made_room = has_made_room || makes_room(resources(task.on_cpu), stage);
    });
    PreparedRun run = prepare_process(arguments, {}, clock);
    run.options.output.drop_those_of_other_kind(holds_stills(run.data_set));
    if (task.on_cpu)
      run.data_set.warnings.push_back({Finding::cpu_fallback, "ran on the CPU: " + task.entry.gpu_failure});
    return process_data_set(run.data_set, run.options, resources(task.on_cpu), clock);
  }

  Outcome process(const Task& task) {
    try {
      resources(task.on_cpu).gpu_count();  // Throws only under --device gpu
    } catch (const Error&) {
      return {Outcome::Kind::gpu_absent, {}, current_error().message};
    }
    Entry entry = task.entry;
    const std::string prefix = std::filesystem::path(options_.output) / prefix_of(entry);
    Record record(options_.output, entry);
    std::optional<LogFile> log_file;
    try {
      record.begin();
      log_file.emplace(prefix + ".log");
      const ProcessResult result = reduce(task, prefix);
      record.succeed(result.written.paths);
      std::fputs(format_results(result.reduction, result.report, result.written).c_str(), stderr);
    } catch (const std::exception&) {
      const ErrorReport failure = current_error();
      if (log_file) log::error(failure.message);
      record.fail(failure.status, failure.message);
      if (failure.status == GpuError::status) return {Outcome::Kind::gpu_failed, {}, failure.message};
    }
    return {.entries = {entry}};
  }

  const Options& options_;
  std::optional<Resources> chosen_, cpu_;
};

}  // namespace

int work_on_tasks(Options options) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  prctl(PR_SET_NAME, "friedel");
  const std::optional<Payload> greeting = read_message(STDIN_FILENO);
  if (!greeting) return 0;
  options.process.resources.share = unpack<NodeShare>(*greeting);
  Worker worker(options);
  while (const std::optional<Payload> task = read_message(STDIN_FILENO))
    write_message(STDIN_FILENO, pack(worker.run(unpack<Task>(*task))));
  return 0;
}

}  // namespace friedel::batch
