#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <deque>
#include <thread>

#include "common/program.h"
#include "indexing/indexing.h"
#include "tests/conformance/cuda/rig.h"
#include "tests/conformance/engines.h"
#include "tests/conformance/small_job.h"
#include "tests/support/child.h"

namespace friedel::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using cuda::Operation;
using namespace std::chrono_literals;

const ResourceOptions on_gpu{.device = DeviceChoice::gpu};

int operations_of_job() {
  const CapturedLog quiet;
  std::atomic<int> count = 0;
  const Injection counting([&](Operation) { return ++count < 0; });
  const JobOutcome outcome = run_job(on_gpu);
  REQUIRE(!outcome.fell_back());
  return count;
}

/// Fails every `step`th of the job's operations, one in each run.
void check_job_survives(int step, int offset) {
  warm_up_indexing(gpu_or_skip());
  const std::string& expected = right_md5s();
  const int operations = operations_of_job();
  const Holdings before;
  int runs = 0, fallbacks = 0;
  // The first operation starts the GPU, and --device gpu makes its failure final.
  for (int failing = 2 + offset; failing <= operations; failing += step, ++runs) {
    std::atomic<int> count = 0;
    std::string name;
    const Injection injection([&](Operation operation) {
      if (++count != failing) return false;
      name = operation.name;
      return true;
    });
    const CapturedLog log;
    const JobOutcome outcome = run_job(on_gpu);
    const std::string text = log.text();
    CAPTURE(failing, name);
    CHECK(outcome.md5s == expected);
    CHECK(Holdings() == before);
    const bool harmless = text.find("single frames") != text.npos;
    // Which worker uploads a shared table is a race, so a job's last operation may not come.
    if (count >= failing) CHECK((outcome.fell_back() ? text.find("with the CPU") != text.npos : harmless));
    fallbacks += outcome.fell_back() ? 1 : 0;
  }
  fmt::print("Failed {} of a job's {} operations; {} runs fell back to the CPU\n", runs, operations, fallbacks);
}

struct Disaster {
  std::string kind;  ///< "trap"; "disguised", after which the operation reports its usual failure; or "stall"
  std::string operation;
  int occurrence;
  std::string stage;
};

const std::vector<Disaster> disasters{
    {"disguised", "a stream", 2, "(spots|background)"},
    {"disguised", "decoded frames", 1, "(spots|background)"},
    {"trap", "the spot finder", 1, "spots"},
    {"trap", "the folding of frames", 1, "background"},
    {"trap", "an FFT", 1, "indexing"},
    {"trap", "the projection of spots", 1, "indexing"},
    {"disguised", "shoeboxes", 1, "integration"},
    {"disguised", "the observations to scale", 1, "scaling"},
    {"trap", "the merged intensities", 1, "merging"},
    {"stall", "the spot finder", 1, "spots"},
    {"stall", "scales", 1, "scaling"},
};

int meet(const Disaster& disaster, const std::string& images) {
  warm_up_indexing(Backend::gpu(0));
  run_job(on_gpu, images);  // With all loaded, stages are short, and those beside the disaster end before it
  std::atomic<int> count = 0;
  cuda::inject_failures([&](Operation operation) {
    if (operation.name != disaster.operation || ++count != disaster.occurrence) return false;
    std::this_thread::sleep_for(700ms);
    // Faults on one card delay each other's exits, so the children take turns. The lock ends with the process.
    if (disaster.kind != "stall") flock(open(images.c_str(), O_RDONLY | O_CLOEXEC), LOCK_EX);
    fmt::print(stderr, "disaster at {:f}\n", machine_seconds());
    if (disaster.kind == "stall") {
      static_cast<void>(new Gate(*operation.stream, 30s));  // Never opened
    } else {
      lose_context();
    }
    return disaster.kind == "disguised";
  });
  run_job(on_gpu, images);
  return 0;
}

}  // namespace

TEST_CASE("An engine whose Nth operation fails, for every N, throws and leaves nothing behind", "[gpu]") {
  const Backend gpu = gpu_or_skip();
  for (const Engine& engine : engines()) {
    const std::string expected = engine.make(Backend::cpu(), 1)(Size::large);
    const Holdings before;
    for (int failing = 1;; ++failing) {
      CAPTURE(engine.name, failing);
      int count = 0;
      const Injection injection([&](Operation) { return ++count == failing; });
      const CapturedLog quiet;
      Warnings warnings;
      std::string result;
      with_cpu_fallback(gpu, "a test", warnings, [&](const Backend& backend) {
        // The CPU's result is known, and some engines are slow there.
        result = backend.is_gpu() ? engine.make(backend, 1)(Size::large) : expected;
      });
      CHECK(result == expected);
      CHECK(warnings.size() == (count >= failing ? 1 : 0));
      CHECK(Holdings() == before);
      if (count < failing) break;
    }
  }
}

TEST_CASE("A job in which an operation fails gives the right md5s, and logs how", "[gpu][job]") {
  check_job_survives(19, 0);
}

TEST_CASE("A job in which the Nth operation fails gives the right md5s, for every N", "[.][soak][every]") {
  constexpr int parts = 6;  // Which can run side by side, each chosen with -c
  for (int part = 0; part < parts; ++part) {
    DYNAMIC_SECTION(part) { check_job_survives(parts, part); }
  }
}

TEST_CASE("A lost context or a stall ends the job within 5 s, with status 3, under its stage", "[gpu][job]") {
  gpu_or_skip();
  const TemporaryFolder scratch;
  std::deque<Child> children;
  for (std::size_t i = 0; i < disasters.size(); ++i) {
    children.emplace_back(
        "test_conformance", std::vector<std::string>{"[disaster]"},
        std::vector<std::string>{
            fmt::format("DISASTER={}", i), "IMAGES=" + small_sweep(), "TMPDIR=" + scratch.path().string(),
            disasters[i].kind == "stall" ? "FRIEDEL_GPU_STALL_SECONDS=3" : "FRIEDEL_GPU_STALL_SECONDS=60"});
  }
  std::string times;
  for (std::size_t i = 0; i < disasters.size(); ++i) {
    const Disaster& disaster = disasters[i];
    const ProgramRun run = children[i].wait(25);
    const std::size_t mark = run.err.find("disaster at ");
    const std::string tail = mark != std::string::npos ? run.err.substr(mark + 12) : "";
    CAPTURE(disaster.kind, disaster.operation, tail);
    CHECK(run.status == 3);
    if (tail.empty()) continue;
    const std::string cause = disaster.kind == "stall" ? "the GPU stalled" : "the GPU's context is lost";
    CHECK_THAT(tail,
               Catch::Matchers::Matches("[0-9.]+\nerror: the GPU failed in " + disaster.stage + ": " + cause + ".*\n"));
    CHECK_THAT(tail, !ContainsSubstring("out of memory"));
    const double seconds = children[i].ended_at() - std::stod(tail) - (disaster.kind == "stall" ? 3 : 0);
    CHECK(seconds < 5);
    times += fmt::format(" {:.2f}", seconds);
  }
  fmt::print("Seconds from each lost context, or the end of a stall's limit, to the exit:{}\n", times);
}

TEST_CASE("The child process that meets a disaster", "[.][disaster]") {
  const char *number = std::getenv("DISASTER"), *images = std::getenv("IMAGES");
  if (number == nullptr || images == nullptr) SKIP("another test starts this one");
  run_and_exit([&] { return meet(disasters.at(std::stoi(number)), images); });
}

}  // namespace friedel::test
