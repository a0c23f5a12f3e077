#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstdlib>
#include <string>

#include "tests/conformance/cuda/rig.h"
#include "tests/conformance/live_rig.h"
#include "tests/conformance/small_job.h"
#include "tests/support/child.h"

namespace friedel::test {

TEST_CASE("Series in a row on a GPU give the CPU's md5s, and its memory does not grow", "[gpu][live]") {
  gpu_or_skip();
  const std::string& expected = right_md5s();
  const CapturedLog quiet;
  LiveRig rig({.resources = {.device = DeviceChoice::gpu}});
  std::vector<std::int64_t> held;
  for (int round = 0; round < 30; ++round) {
    CHECK(rig.md5s(rig.send()) == expected);
    held.push_back(rig.service.status().gpu_memory);
  }
  CHECK(held[14] > 0);
  CHECK(held.back() < held[14] * 5 / 4);
  CHECK(rig.service.status().problems.empty());
}

TEST_CASE("A kernel that traps, among the frames or in the final job, leaves the service to the CPU", "[gpu][live]") {
  gpu_or_skip();
  const std::string moment = GENERATE("frames", "job");
  const ProgramRun run = Child("test_conformance", {"[live-trap]"}, {"TRAP=" + moment}).wait(60);
  CAPTURE(moment, run.out, run.err);
  CHECK(run.status == 0);
}

TEST_CASE("The child process whose service meets a trap", "[.][live-trap]") {
  const char* moment = std::getenv("TRAP");
  if (moment == nullptr) SKIP("another test starts this one");
  const std::string& expected = right_md5s();
  LiveRig rig({.resources = {.device = DeviceChoice::gpu}});
  const auto is_time = [&] {
    const auto series = rig.service.series(1);
    if (!series) return false;
    return moment == std::string("job") ? series->state == live::SeriesState::processing : series->analysed >= 5;
  };
  std::atomic<bool> has_struck = false;
  const Injection injection([&](cuda::Operation operation) {
    if (operation.kind == cuda::Operation::Kind::launch && is_time() && !has_struck.exchange(true)) lose_context();
    return false;
  });
  rig.send([&](int frame) {
    if (frame == 10) wait_until([&] { return rig.service.series(1)->analysed == 10; });
  });
  CHECK(rig.md5s(1) == expected);
  CHECK(rig.outcome(1).result.value().device == "cpu");
  CHECK(rig.md5s(rig.send()) == expected);
  const live::Status status = rig.service.status();
  CHECK(status.gpu == live::GpuState::lost);
  CHECK(status.problems.size() == 1);
  CHECK(status.counters.frames_written == status.counters.frames_received);
  CHECK(status.counters.frames_analysed == status.counters.frames_received);
  rig.service.stop();
}

}  // namespace friedel::test
