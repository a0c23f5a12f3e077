#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/math/random.h"
#include "reader/images/file_names.h"
#include "reader/scans.h"
#include "tests/reader/checks.h"
#include "tests/samples/contract.h"
#include "tests/samples/nexus.h"

// Each case draws from a counter with a fixed seed, so a failure names a round that can be run again.
namespace friedel::test {
namespace {

using namespace sample;

Vec3 random_direction(Random& random) {
  const double x = random.normal(), y = random.normal(), z = random.normal();
  return unit({x, y, z});
}

Numbers in_mcstas(Vec3 vector) { return {-vector.x, vector.y, -vector.z}; }

/// Half the changes turn a number into an extreme one, which flipping bits would seldom do.
std::string damaged(std::string file, Random& random) {
  constexpr const char* extremes[] = {"0", "-1", "1e308", "nan", "4294967296", "1e-320", "", "32768"};
  for (int changes = 1 + static_cast<int>(random.below(3)); changes > 0 && !file.empty(); --changes) {
    const std::size_t at = random.below(file.size()), number = file.find_first_of("0123456789", at);
    const std::uint32_t kind = random.below(6);
    if (kind == 0) {
      file.resize(at);
    } else if (kind == 1) {
      file.erase(at, random.below(40));
    } else if (kind == 2 || number == std::string::npos) {
      file[at] = static_cast<char>(random.below(256));
    } else {
      file.replace(number, file.find_first_not_of("0123456789.", number) - number,
                   extremes[random.below(std::size(extremes))]);
    }
  }
  return file;
}

}  // namespace

TEST_CASE("Any damaged image is refused, or read as a possible experiment") {
  const ImageFolder folder;
  const std::vector<std::string> files = all_images();
  int accepted = 0;
  constexpr int rounds = 3000;
  for (int round = 0; round < rounds; ++round) {
    INFO(round);
    Random random(1, round);
    const std::string path = folder.add("x.img", damaged(files[round % files.size()], random));
    REQUIRE_NOTHROW(accepted += opens_by_contract({path}) ? 1 : 0);
  }
  CHECK((accepted > rounds / 10 && accepted < 9 * rounds / 10));
}

TEST_CASE("Any frames that are left of a sweep keep their angles") {
  for (int round = 0; round < 500; ++round) {
    INFO(round);
    Random random(2, round);
    const double start = random.uniform(-360, 360), size = random.uniform(0.01, 2), kept = random.uniform(0.05, 1);
    const double step = round % 2 == 0 ? size : -size;
    const auto as_written = [](double angle) { return std::rint(angle * 1e4) / 1e4; };
    std::vector<SeriesFrame> frames;
    for (int i = 0; i < 400; ++i) {
      if (i < 3 || random.uniform() < kept) frames.push_back({i, i + 1, as_written(std::fmod(start + i * step, 360))});
    }
    Warnings warnings;
    std::size_t count = 0;
    double worst = 0;
    for (const Run& run : find_runs(frames, as_written(step), {}, Notes("", Purpose::process, warnings))) {
      for (const SeriesFrame& frame : run.frames) {
        const double angle = run.frames[0].angle + (frame.number - run.frames[0].number) * run.step;
        worst = std::max(worst, std::fabs(std::remainder(angle - (start + frame.slot * step), 360)));
      }
      count += run.frames.size();
    }
    REQUIRE((count == frames.size() && warnings.empty() && worst < std::max(0.05 * size, 0.002) + 2e-4));
  }
}

TEST_CASE("Any chain of axes places a detector alike in NeXus and in imgCIF") {
  const ImageFolder folder;
  for (int round = 0; round < 30; ++round) {
    INFO(round);
    Random random(3, round);
    std::string axes, settings;
    Vec3 origin{-1.978, 1.591, -170}, fast{1, 0, 0};
    {
      Hdf5Writer file(folder / "x.h5");
      write_nxmx(file, 1);
      file.array(data, {1, height, width}, counts(0));
      file.attribute(detector + "/transformations/det_z", "depends_on", "a0");
      for (int i = 0; i < 4; ++i) {
        const bool rotates = random.below(2) == 0;
        const double setting = random.uniform(-15, 15);
        const Vec3 vector = random_direction(random), offset = 5 * random_direction(random);
        const std::string next = i == 3 ? "." : fmt::format("a{}", i + 1);
        file.axis(fmt::format("{}/transformations/a{}", detector, i), {setting}, rotates ? "deg" : "mm",
                  in_mcstas(vector), next, in_mcstas(offset));
        axes += fmt::format("a{} {} detector {} {} {} {} {} {} {}\n", i, rotates ? "rotation" : "translation", next,
                            vector.x, vector.y, vector.z, offset.x, offset.y, offset.z);
        settings += fmt::format("a{0} {1} 0 {1}\n", i, setting);
        const Mat3 turn = rotation_matrix(vector, rotates ? math::radians(setting) : 0);
        origin = turn * origin + (rotates ? 0 : setting) * vector + offset;
        fast = turn * fast;
      }
    }
    const std::string header = replaced(replaced(imgcif_header(), "SWING 20 0 0\n", settings),
                                        "DET_Z translation detector SWING", axes + "DET_Z translation detector a0");
    for (const std::string& path : {folder / "x.h5", folder.add("x.cbf", cbf(header))}) {
      const Panel panel = open_data_set({path}).sweeps.at(0).experiment.detector.panels.at(0);
      REQUIRE((near(panel.origin, origin) && near(panel.fast, fast)));
    }
  }
}

TEST_CASE("Any file name fits its own template") {
  constexpr const char* parts[] = {"x", "_", "0", "17", ".", ".cbf", " ", "é", "-", ".h5", "000123"};
  for (int round = 0; round < 2000; ++round) {
    Random random(4, round);
    std::string name;
    for (int count = 1 + static_cast<int>(random.below(6)); count > 0; --count)
      name += parts[random.below(std::size(parts))];
    INFO(name);
    const NumberedPath cut("run7/" + name + (round % 2 == 0 ? ".gz" : ""));
    REQUIRE((cut.prefix + cut.digits + cut.suffix == "run7/" + name && cut.prefix.starts_with("run7/")));
    REQUIRE(fits_template(name + ".bz2", cut.as_template().substr(5)));
  }
}

}  // namespace friedel::test
