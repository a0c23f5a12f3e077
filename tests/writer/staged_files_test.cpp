#include "writer/staged_files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <csignal>

#include "common/errors.h"
#include "tests/support/support.h"

using namespace friedel;
using namespace friedel::test;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

auto entry_count(const TemporaryFolder& folder) { return std::distance(fs::directory_iterator(folder.path()), {}); }

bool has_unnamed_files(const TemporaryFolder& folder) {
  const int descriptor = open(folder.path().c_str(), O_TMPFILE | O_WRONLY, 0600);
  return descriptor >= 0 && close(descriptor) == 0;
}

}  // namespace

TEST_CASE("Staged files replace earlier ones only when published") {
  const TemporaryFolder folder;
  write_text(folder / "a", "earlier");
  const bool published = GENERATE(true, false);
  {
    StagedFiles files;
    files.add(folder / "a", {.head = "head ", .body = Buffer(1), .tail = " tail"});
    files.add(folder / "b", {});
    CHECK(read_text(folder / "a") == "earlier");
    CHECK(!fs::exists(folder / "b"));
    if (published) files.publish();
  }
  CHECK(read_text(folder / "a") == (published ? std::string("head \0 tail", 11) : "earlier"));
  CHECK(entry_count(folder) == (published ? 2 : 1));
}

TEST_CASE("A write that finds no room names its file and changes nothing") {
  const TemporaryFolder folder;
  write_text(folder / "a", "earlier");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  std::string message;
  setrlimit(RLIMIT_FSIZE, &small);
  try {
    StagedFiles files;
    files.add(folder / "a", {.head = "fits"});
    files.add(folder / "b", {.body = Buffer(5000)});
    files.publish();
  } catch (const FileError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  CHECK_THAT(message, ContainsSubstring(folder / "b") && ContainsSubstring("Free some space"));
  CHECK(read_text(folder / "a") == "earlier");
  CHECK(entry_count(folder) == 1);
}

TEST_CASE("A signal before publishing ends the process and leaves the earlier file alone") {
  const TemporaryFolder folder;
  write_text(folder / "a", "earlier");
  const int number = GENERATE(SIGINT, SIGTERM, SIGKILL);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(number, SIG_DFL);
    try {
      StagedFiles files;
      files.add(folder / "a", {.head = "later"});
      std::raise(number);
      files.publish();
    } catch (const FileError&) {
      _exit(2);
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == number));
  CHECK(read_text(folder / "a") == "earlier");
  if (number != SIGKILL || has_unnamed_files(folder)) CHECK(entry_count(folder) == 1);
}

TEST_CASE("The check before the work makes the folder, and refuses what could not be written") {
  const TemporaryFolder folder;
  check_writable(folder / "new/deep/x.mtz");
  CHECK(fs::is_empty(folder / "new/deep"));
  write_text(folder / "file", "");
  CHECK_THROWS_AS(check_writable(folder / "file/x.mtz"), FileError);
  CHECK_THROWS_AS(check_writable(folder / "new"), FileError);
  CHECK_THROWS_AS(check_writable(folder / std::string(300, 'x')), FileError);
  // The superuser writes anywhere.
  if (geteuid() == 0) return;
  fs::permissions(folder / "new/deep", fs::perms::owner_read | fs::perms::owner_exec);
  CHECK_THROWS_AS(check_writable(folder / "new/deep/x.mtz"), FileError);
}
