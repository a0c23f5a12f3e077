#include <fmt/format.h>

#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "common/stage.h"
#include "tests/support/support.h"
#include "tests/validation/planted_crystal.h"
#include "writer/reflections/reflection_files.h"
#include "writer/staged_files.h"

namespace friedel::test {

// The files stay in $FRIEDEL_KEEP, if that is set.
TEST_CASE("Eight candidates of a 5,000-atom model at 1.8 Å are timed on each back end", "[.][speed]") {
  const TemporaryFolder scratch;
  const char* kept = std::getenv("FRIEDEL_KEEP");
  const std::string folder = kept != nullptr ? kept : scratch.path().string();
  const AtomicModel truth = planted_model({85, 85, 82, 90, 90, 120}, "P 31", 5000, 2, 1);
  const Setting other_way{Mat3{{{0, 1, 0}, {1, 0, 0}, {0, 0, -1}}}, "P 32"};
  write_whole_file(folder + "/data.mtz", merged_mtz(in_setting(planted_data(truth, 1.8), other_way)));
  write_text(folder + "/model.pdb", pdb_text(displaced(truth, {0.6, 0.8, 0}, 3)));

  std::vector<std::string> devices{"cpu"};
  if (find_gpus().count > 0) devices.insert(devices.end(), 5, "gpu");
  for (const std::string& device : devices) {
    const double began = elapsed_seconds();
    const ProgramRun run = run_friedel(
        {"validate", folder + "/data.mtz", folder + "/model.pdb", "-o", folder + "/" + device, "--device", device});
    const double seconds = elapsed_seconds() - began;
    REQUIRE(run.status == 0);
    const auto result = nlohmann::json::parse(read_text(folder + "/" + device + ".json"));
    const auto& model = result["models"][0];
    fmt::print("{}: {:.2f} s from start to exit; {}; {} reflections, R-work {}\n", result["device"].get<std::string>(),
               seconds, result["timings"].dump(), result["validation"]["reflections"].dump(), model["r_work"].dump());
    CHECK(model["candidates"].size() == 8);
    CHECK(model["space_group"] == "P 31");
    CHECK(model["r_work"].get<double>() < 0.05);
  }
}

}  // namespace friedel::test
