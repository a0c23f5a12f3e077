#include "tests/support/support.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "tests/support/child.h"

namespace friedel::test {

namespace fs = std::filesystem;

namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

}  // namespace

Backend gpu_or_skip() {
  const GpuSurvey survey = find_gpus();
  if (survey.count == 0) SKIP("needs a GPU: " << survey.why_none);
  return Backend::gpu(0);
}

fs::path source_folder() {
  const char* source = std::getenv("FRIEDEL_SOURCE");
  return source != nullptr ? fs::path(source) : fs::current_path();
}

fs::path shared_or_skip(const std::string& relative) {
  const char* shared = std::getenv("FRIEDEL_SHARED");
  fs::path path = (shared != nullptr ? fs::path(shared) : source_folder().parent_path() / "shared") / relative;
  if (!fs::exists(path)) SKIP("needs " << path);
  return path;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = (fs::temp_directory_path() / "friedel-test-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string read_text(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_text(const fs::path& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text)) throw std::runtime_error("cannot write " + path.string());
}

double machine_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Child::Child(const std::string& program, const std::vector<std::string>& arguments,
             std::vector<std::string> variables) {
  std::vector<std::string> words{(fs::read_symlink("/proc/self/exe").parent_path() / program).string()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);

  const std::string out = folder_ / "out", err = folder_ / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  // A shell's background job ignores SIGINT, and its children would too.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  const int failure = posix_spawn(&id_, words[0].c_str(), &actions, &attributes, pointers_to(words).data(),
                                  pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::runtime_error("cannot start " + words[0]);
  end_ = std::async(std::launch::async, [id = id_] {
    siginfo_t how{};
    // Not reaped, so that the id stays its own for as long as it can be sent a signal.
    while (waitid(P_PID, id, &how, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    return End{how.si_status + (how.si_code == CLD_EXITED ? 0 : 128), machine_seconds()};
  });
}

Child::~Child() {
  signal(SIGKILL);
  end_.wait();
  waitpid(id_, nullptr, 0);
}

void Child::signal(int number) const { kill(id_, number); }

bool Child::ends_within(double seconds) const {
  return end_.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

ProgramRun Child::wait(double seconds) const {
  if (!ends_within(seconds)) signal(SIGKILL);
  return {end_.get().status, read_text(folder_ / "out"), log()};
}

ProgramRun run_friedel(const std::vector<std::string>& arguments) { return Child("friedel", arguments).wait(); }

}  // namespace friedel::test
