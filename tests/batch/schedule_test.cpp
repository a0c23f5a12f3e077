#include "tools/batch/schedule.h"

#include <catch2/catch_test_macros.hpp>

#include "tools/batch/names.h"
#include "writer/csv.h"

using namespace friedel;
using namespace friedel::batch;

namespace {

const Outcome crash{Outcome::Kind::crashed, {}, "a signal"};
const Outcome lost_gpu{Outcome::Kind::gpu_failed, {}, "the context is lost"};
const Outcome no_gpu{Outcome::Kind::gpu_absent, {}, "no driver"};

Entry waiting(const std::string& name, int interruptions = 0) {
  return {.row = {name}, .interruptions = interruptions};
}

Outcome success(const std::string& name) { return {.entries = {{.row = {.name = name, .status = BatchStatus::done}}}}; }

std::string next_name(Schedule& schedule, int rank) {
  const std::optional<Task> task = schedule.next(rank);
  return task ? task->entry.row.name : "none";
}

Options on_device(DeviceChoice device) { return {.process = {.resources = {.device = device}}}; }

}  // namespace

TEST_CASE("A data set that was interrupted goes last, and after a second time alone") {
  const Options options;
  Schedule schedule(options, 3);
  for (const Entry& entry : {waiting("a", 2), waiting("b", 1)}) schedule.add(entry);
  schedule.add(Survey{"in", "out", {"c"}});
  REQUIRE(schedule.next(0)->kind == Task::Kind::survey);
  CHECK(next_name(schedule, 1) == "none");
  schedule.accept(0, {.entries = {waiting("c")}});
  CHECK(next_name(schedule, 0) == "c");
  CHECK(next_name(schedule, 1) == "b");
  CHECK(next_name(schedule, 2) == "none");
  schedule.accept(0, success("c"));
  schedule.accept(1, success("b"));
  CHECK(next_name(schedule, 2) == "a");
  CHECK_FALSE(schedule.is_over());
  CHECK(schedule.accept(2, crash).at(0).exit_status == 2);
  CHECK(schedule.is_over());
}

TEST_CASE("A file that crashes the search of its folder does not cost its neighbours") {
  const Options options;
  Schedule schedule(options, 1);
  schedule.add(Survey{"in", "out", {"in/bad.h5", "in/good.h5"}});
  schedule.next(0);
  CHECK(schedule.accept(0, crash).empty());
  CHECK(schedule.next(0)->survey.sources == std::vector<std::string>{"in/bad.h5"});
  CHECK(schedule.accept(0, crash).at(0).row.name == "out/bad.h5");
  CHECK(schedule.next(0)->survey.sources == std::vector<std::string>{"in/good.h5"});
  schedule.accept(0, {.entries = {waiting("out/good")}});
  CHECK(next_name(schedule, 0) == "out/good");
}

TEST_CASE("A data set that loses the GPU goes to the CPU, and after three of them all do") {
  const Options options = on_device(DeviceChoice::automatic);
  Schedule schedule(options, 1);
  for (const char* name : {"a", "b", "c", "d"}) schedule.add(waiting(name));
  for (const char* name : {"a", "b", "c"}) {
    CHECK_FALSE(schedule.next(0)->on_cpu);
    CHECK(schedule.accept(0, lost_gpu).empty());
    const Task again = schedule.next(0).value();
    CHECK((again.on_cpu && again.entry.row.name == name && again.entry.gpu_failure == lost_gpu.cause));
    schedule.accept(0, success(name));
  }
  CHECK(schedule.next(0)->on_cpu);
}

TEST_CASE("Where a GPU is demanded, a rank without one leaves the work to the others") {
  const Options options = on_device(DeviceChoice::gpu);
  Schedule schedule(options, 2);
  for (const char* name : {"a", "b"}) schedule.add(waiting(name));
  schedule.next(0);
  CHECK(schedule.accept(0, no_gpu).empty());
  CHECK(next_name(schedule, 0) == "none");
  CHECK(next_name(schedule, 1) == "a");
  CHECK(schedule.accept(1, lost_gpu).empty());
  CHECK_FALSE(schedule.next(1)->on_cpu);
  CHECK(schedule.accept(1, lost_gpu).at(0).exit_status == 3);
  CHECK_FALSE(schedule.why_no_rank_is_left());
  CHECK(next_name(schedule, 1) == "b");
  schedule.accept(1, lost_gpu);
  CHECK(schedule.why_no_rank_is_left());
}

TEST_CASE("Any bytes make a name of one line, and different ones stay different") {
  CHECK(result_name("50%PEG/Å 晶 😀") == "50%PEG/Å 晶 😀");
  CHECK(result_name("a\nb\xE9\xC0\x80\xED\xA0\x80\xF0\x9F") == "a%0Ab%E9%C0%80%ED%A0%80%F0%9F");
  CHECK(result_name("a%0Ab") == "a%250Ab");
  CHECK(message_line("a%0A\nb\x1B[2J") == "a%0A b%1B[2J");
}

TEST_CASE("No text in a CSV file starts a formula, whatever the separator") {
  CHECK(csv_text("P 1 21/c 1; a-b") == "P 1 21/c 1; a-b");
  for (const std::string start : {"=", "+", "-", "@", "\t", "  =", "＝"})
    CHECK(csv_text(start + "1") == "'" + start + "1");
  CHECK(csv_text("=A(\"x\",1)") == R"csv("'=A(""x"",1)")csv");
  CHECK(csv_text("a;=1\t@2\n+3") == "\"a;'=1\t'@2\n'+3\"");
  CHECK(csv_path("-x/y.cbf") == "./-x/y.cbf");
  CHECK(csv_path("x;=1.cbf") == "x;'=1.cbf");
}

TEST_CASE("A rank starts a second data set once the first has made room, but no third") {
  const Options options;
  Schedule schedule(options, 1);
  for (const Entry& entry : {waiting("a"), waiting("b"), waiting("c"), waiting("y", 2), waiting("z", 2)})
    schedule.add(entry);
  const auto from = [&](int worker, Outcome outcome) {
    outcome.worker = worker;
    return schedule.accept(0, outcome);
  };
  const Outcome room{Outcome::Kind::made_room};
  CHECK(schedule.next(0)->worker == 0);
  CHECK(next_name(schedule, 0) == "none");
  CHECK(from(0, room).empty());
  CHECK(schedule.next(0)->worker == 1);
  from(1, room);
  CHECK(next_name(schedule, 0) == "none");
  CHECK(schedule.remaining() == 5);
  CHECK(from(1, crash).at(0).row.name == "b");
  CHECK(next_name(schedule, 0) == "c");
  from(0, success("a"));
  CHECK(next_name(schedule, 0) == "none");
  from(1, room);
  CHECK(next_name(schedule, 0) == "none");  // Those that are left run alone
  from(1, success("c"));
  CHECK(next_name(schedule, 0) == "y");
  from(0, room);
  CHECK(next_name(schedule, 0) == "none");
}
