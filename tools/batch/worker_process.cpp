#include "tools/batch/worker_process.h"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>
#include <utility>

#include "tools/batch/channel.h"

namespace friedel::batch {
namespace {

using namespace std::chrono_literals;

constexpr const char* worker_variable = "FRIEDEL_BATCH_WORKER";

std::vector<std::string> own_arguments() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

std::vector<std::string> worker_environment() {
  std::vector<std::string> variables{fmt::format("{}=1", worker_variable)};
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

Outcome outcome_of_death(std::optional<int> status) {
  if (status && WIFSIGNALED(*status)) {
    const int number = WTERMSIG(*status);
    const char* advice = number == SIGKILL ? "If memory ran out, give the job more, or use a larger --d-min"
                                           : "Check whether the files are damaged";
    return {Outcome::Kind::crashed,
            {},
            fmt::format("the work was ended by signal {} ({}). {}.", number, strsignal(number), advice)};
  }
  if (status && WEXITSTATUS(*status) == GpuError::status)
    return {Outcome::Kind::gpu_failed, {}, "the GPU stalled. --device cpu gives the same result without it."};
  return {Outcome::Kind::crashed, {}, "the work ended without an answer. Its log may tell why."};
}

}  // namespace

bool is_worker_process() { return std::getenv(worker_variable) != nullptr; }

WorkerProcess::~WorkerProcess() {
  if (process_ < 0) return;
  // An idle worker ends by itself, so that a profiler or a sanitizer gets to write its report.
  shutdown(socket_, SHUT_WR);
  if (!began_) stirs_within(30s);
  end();
}

// Not with fork, which MPI's networks and this process' threads do not take well.
void WorkerProcess::spawn() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot connect to a worker");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  std::vector<std::string> arguments = own_arguments(), environment = worker_environment();
  pid_t process = -1;
  const int failure = posix_spawn(&process, "/proc/self/exe", &actions, nullptr, pointers_to(arguments).data(),
                                  pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) {
    close(ends[0]);
    throw std::system_error(failure, std::generic_category(), "cannot start a worker");
  }
  process_ = process;
  socket_ = ends[0];
  write_message(socket_, pack(options_.process.resources.share));
}

bool WorkerProcess::stirs_within(std::chrono::milliseconds patience) const {
  pollfd watched{socket_, POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(patience.count())) > 0;
}

std::optional<int> WorkerProcess::end() {
  const pid_t process = std::exchange(process_, -1);
  kill(process, SIGKILL);
  close(std::exchange(socket_, -1));
  // One that is stuck in a driver or on a dead file server cannot be waited for.
  for (int tries = 0; tries < 2000; ++tries) {
    int status = 0;
    if (const pid_t ended = waitpid(process, &status, WNOHANG); ended != 0)
      return ended == process ? std::optional(status) : std::nullopt;
    std::this_thread::sleep_for(5ms);
  }
  return std::nullopt;
}

void WorkerProcess::start(const Task& task) {
  const bool died_while_idle = process_ >= 0 && stirs_within(0ms);
  if (died_while_idle) end();
  if (process_ < 0) spawn();
  began_ = elapsed_seconds();
  write_message(socket_, pack(task));
}

std::optional<Outcome> WorkerProcess::outcome() {
  if (!began_) return std::nullopt;
  Outcome outcome;
  if (!stirs_within(0ms)) {
    if (!options_.time_limit || elapsed_seconds() - *began_ < *options_.time_limit) return std::nullopt;
    end();
    outcome = {Outcome::Kind::crashed,
               {},
               fmt::format("the work took more than the --time-limit of {:g} s.", *options_.time_limit)};
  } else if (const std::optional<Payload> answer = read_message(socket_)) {
    outcome = unpack<Outcome>(*answer);
    if (outcome.kind == Outcome::Kind::made_room) return outcome;
    if (outcome.kind != Outcome::Kind::answered) end();  // Only a new process gets a new CUDA context
  } else {
    outcome = outcome_of_death(end());
  }
  began_.reset();
  return outcome;
}

std::optional<Outcome> WorkerPair::outcome(std::chrono::milliseconds patience) {
  std::array<pollfd, workers_of_rank> watched{};
  for (int i = 0; i < workers_of_rank; ++i) watched[i] = {workers_[i].busy_socket(), POLLIN, 0};
  poll(watched.data(), watched.size(), static_cast<int>(patience.count()));
  for (int i = 0; i < workers_of_rank; ++i) {
    if (std::optional<Outcome> outcome = workers_[i].outcome()) {
      outcome->worker = i;
      return outcome;
    }
  }
  return std::nullopt;
}

}  // namespace friedel::batch
