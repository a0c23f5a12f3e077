#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

#include "tests/samples/images.h"
#include "tests/support/support.h"

namespace friedel::test {

using Json = nlohmann::json;

TEST_CASE("info gives the geometry as JSON, with the options applied") {
  const TemporaryFolder folder;
  for (const int i : {1, 2, 4, 5}) {
    sample::write_file(folder / ("caf\xE9 \"" + std::to_string(i) + ".cbf"),
                       sample::cbf(sample::pilatus_header(0.5 * i)));
  }
  const ProgramRun run =
      run_friedel({"info", folder.path(), "--json", "--frames", "2:", "--beam-center", "3,4.5", "--distance", "200",
                   "--wavelength", "1.25", "--axis", "-2,0,0", "--pixel-size", "0.1"});
  REQUIRE(run.status == 0);
  const Json result = Json::parse(run.out), sweep = result["sweeps"][0];
  const Json expected =
      Json::parse(R"({"frames": 4, "missing_frames": 1, "first_frame": 2, "start_angle": 1, "rotation_step": 0.5,
      "beam_centre": [3, 4.5], "distance": 200, "wavelength": 1.25, "axis": [-1, 0, 0], "trusted_range": [0, 50000]})");
  for (const auto& [key, value] : expected.items()) CHECK(sweep.at(key) == value);
  CHECK(sweep["panels"][0]["origin"] == Json{-0.3, 0.45, -200});
  CHECK(result["warnings"][0]["code"] == "missing_frames");
}

TEST_CASE("info describes a file that lacks a value, and says which option gives it") {
  const TemporaryFolder folder;
  sample::write_file(folder / "x.cbf", sample::cbf(sample::replaced(sample::pilatus_header(), "0.97950", "0")));
  const ProgramRun run = run_friedel({"info", folder / "x.cbf"});
  CHECK(run.status == 0);
  CHECK(run.out.find("11.50, 9.25 pixels") != std::string::npos);
  CHECK(run.err.find("--wavelength") != std::string::npos);
  CHECK(Json::parse(run_friedel({"info", folder / "x.cbf", "--json"}).out)["sweeps"][0]["wavelength"].is_null());
}

TEST_CASE("info refuses impossible options and foreign files with status 2") {
  const TemporaryFolder folder;
  sample::write_file(folder / "x.cbf", sample::cbf(sample::pilatus_header()));
  for (const auto& [option, value] : {std::pair{"--frames", "0:3"},
                                      {"--frames", "5:2"},
                                      {"--frames", "7"},
                                      {"--distance", "0.2"},
                                      {"--wavelength", "12400"},
                                      {"--axis", "0,0,0"},
                                      {"--beam-centre", "5"},
                                      {"--rotation-step", "400"},
                                      {"--pixel-size", "172"}}) {
    const ProgramRun run = run_friedel({"info", folder / "x.cbf", option, value});
    CHECK((run.status == 2 && run.out.empty() && run.err.find(option) != std::string::npos));
  }
  sample::write_file(folder / "x.cbf", "text");
  const ProgramRun run = run_friedel({"info", folder / "x.cbf"});
  CHECK((run.status == 2 && run.err.find("x.cbf: not an image") != std::string::npos));
}

}  // namespace friedel::test
