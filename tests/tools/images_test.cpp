// `azint` and `spots`, from files to files.
#include <fmt/format.h>

#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "common/math/random.h"
#include "reader/io/text.h"
#include "reader/nexus/hdf5.h"
#include "reader/poni.h"
#include "tests/samples/images.h"
#include "tests/support/support.h"

using namespace friedel;
using namespace friedel::test;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using sample::replaced;
namespace fs = std::filesystem;

namespace {

constexpr int width = 200, height = 160;
constexpr NumberFormat float32{NumberFormat::Kind::real, 4};

const std::string tilted_poni =
    "# Calibration done on Monday\nponi_version: 2.1\nDetector: Detector\n"
    R"(Detector_config: {"pixel1": 0.0003, "pixel2": 0.0004, "orientation": 3, "max_shape": [160, 200]})"
    "\nDistance: 0.08\nPoni1: 0.03\nPoni2: 0.045\nRot1: 0.15\nRot2: -0.12\nRot3: 0.7\nWavelength: 1e-10\n";

struct Angles {
  double two_theta, chi, solid_angle;
};

// Of a pixel under that calibration, by the formulae in pyFAI's documentation.
Angles angles_of(int x, int y, int orientation = 3) {
  const bool flips_rows = orientation <= 2, flips_columns = orientation % 3 == 1;
  const double p1 = ((flips_rows ? height - 1 - y : y) + 0.5) * 0.3 - 30;
  const double p2 = ((flips_columns ? width - 1 - x : x) + 0.5) * 0.4 - 45, l = 80;
  const double c1 = std::cos(0.15), c2 = std::cos(-0.12), c3 = std::cos(0.7);
  const double s1 = std::sin(0.15), s2 = std::sin(-0.12), s3 = std::sin(0.7);
  const double t1 = p1 * c2 * c3 + p2 * (c3 * s1 * s2 - c1 * s3) - l * (c1 * c3 * s2 + s1 * s3);
  const double t2 = p1 * c2 * s3 + p2 * (c1 * c3 + s1 * s2 * s3) - l * (c1 * s2 * s3 - c3 * s1);
  const double t3 = p1 * s2 - p2 * c2 * s1 + l * c1 * c2;
  return {math::degrees(std::atan2(std::hypot(t1, t2), t3)),
          math::degrees(std::atan2(flips_rows ? -t1 : t1, flips_columns ? -t2 : t2)),
          std::pow(l / std::hypot(l, p1, p2), 3)};
}

// Images with no geometry of their own, beside that calibration.
struct Beamline : TemporaryFolder {
  Beamline() { write_text(*this / "a.poni", tilted_poni); }

  void store(const std::string& name, const std::function<double(int, int)>& value,
             NumberFormat format = sample::int32) const {
    sample::Pixels pixels;
    for (int i = 0; i < width * height; ++i) pixels.push_back(value(i % width, i / width));
    const std::string stored = sample::stored(pixels, format);
    write_text(*this / name,
               sample::edf(
                   fmt::format("ByteOrder = LowByteFirst ;\nDataType = {} ;\nDim_1 = {} ;\nDim_2 = {} ;\nSize = {} ;\n",
                               format == float32 ? "FloatValue" : "SignedInteger", width, height, stored.size()),
                   stored));
  }
  ProgramRun run(const std::string& command, std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {command, path().string(), "--poni", *this / "a.poni", "-o", *this / "out/r"});
    return run_friedel(options);
  }
  std::vector<double> numbers(const std::string& data_set) const {
    const hdf5::Lock lock;
    return (hdf5::Node::open_file(*this / "out/r.h5") / data_set).numbers();
  }
};

// Without comments and headings.
std::vector<std::vector<double>> rows_of(const std::string& path) {
  std::vector<std::vector<double>> rows;
  const std::string content = read_text(path);
  for (const std::string_view line : text::split(content, "\n")) {
    if (line[0] < '0' || line[0] > '9') continue;
    const std::string fields = std::string(line) + ",";
    rows.emplace_back();
    for (std::size_t at = 0; at < fields.size();
         at = fields.find_first_not_of(' ', fields.find_first_of(", ", at) + 1)) {
      rows.back().push_back(text::number(fields.substr(at, fields.find_first_of(", ", at) - at)).value_or(NAN));
    }
  }
  return rows;
}

Poni poni_of(const std::string& content) {
  const TemporaryFolder folder;
  write_text(folder / "a.poni", content);
  return read_poni(folder / "a.poni");
}

Panel panel_of(const std::string& content) {
  const Poni poni = poni_of(content);
  return poni.panel(width, height, poni.pixel2.value(), poni.pixel1.value());
}

}  // namespace

TEST_CASE("A .poni file places the pixels as pyFAI does, in each orientation") {
  const int orientation = GENERATE(1, 2, 3, 4);
  const Panel panel = panel_of(replaced(tilted_poni, "tion\": 3", fmt::format("tion\": {}", orientation)));
  for (const auto& [x, y] : {std::pair(0, 0), {199, 3}, {70, 159}}) {
    const Vec3 place = panel.lab_position({x + 0.5, y + 0.5});
    CHECK(math::degrees(angle_between(place, {0, 0, -1})) ==
          Approx(angles_of(x, y, orientation).two_theta).epsilon(1e-12));
    CHECK(math::degrees(std::atan2(place.y, place.x)) == Approx(angles_of(x, y, orientation).chi).epsilon(1e-12));
  }
}

TEST_CASE("A .poni file is read in every version, however it was saved") {
  const Panel expected = panel_of(tilted_poni);
  const std::string place = tilted_poni.substr(tilted_poni.find("Distance"));
  const std::string first = "PixelSize1: 0.0003\nPixelSize2: 0.0004\nSplineFile: None\n" + place;
  std::string windows = "\xEF\xBB\xBF", wide = "\xFF\xFE";
  for (const char letter : first) {
    windows += letter == '\n'  ? " \t# a: b\r\n\r\n"
               : letter == ' ' ? "\t"
                               : std::string(1, static_cast<char>(std::toupper(letter)));
    wide += {letter, '\0'};
  }
  for (const std::string& content :
       {first, windows, wide, replaced(first, "0.08", "0.5") + first,
        replaced(replaced(tilted_poni, "2.1", "2"), "\"orientation\": 3", "\"splineFile\": null"),
        replaced(tilted_poni, "2.1", "3") + "Parallax: False"}) {
    CHECK(panel_of(content) == expected);
    CHECK(poni_of(content).wavelength.value() == Approx(1));
  }
  CHECK(poni_of("poni_version: 2\nDetector: Pilatus1M\nDetector_config: {}\n" + place).pixel1 == 0.172);
  CHECK(poni_of("Detector: Pilatus4_2M\n" + place).pixel2 == 0.15);
  const Poni deep = poni_of(replaced(tilted_poni, "]}", R"(], "sensor": {"material": "CdTe", "thickness": 0.001}})") +
                            "Parallax: True\n");
  CHECK((deep.sensor_material == "CdTe" && deep.sensor_thickness == 1));
}

TEST_CASE("A .poni file that is wrong, or that cannot be followed, is refused with the cause") {
  const auto refused = [](const std::string& before, const std::string& after, const std::string& cause) {
    CHECK_THROWS_WITH(panel_of(replaced(tilted_poni, before, after)),
                      ContainsSubstring("a.poni: ") && ContainsSubstring(cause));
  };
  refused("Rot3", "#", "no line 'rot3");
  refused("0.08", "0,08", "'0,08', is not a number");
  refused("0.08", "80", "in metres");
  refused("1e-10", "1.0", "in metres");
  refused("2.1", "4", "version 4");
  refused("\"orientation\": 3", R"("splineFile": "a.spline")", "spline");
  refused(": Detector", ": ImXPadS140", "even grid");
  refused("[160, 200]", "[320, 400]", "--pixel-size");
  refused("Rot3:", "Parallax: True\nRot3:", "sensor");
}

TEST_CASE("azint finds a planted cake on a detector with all three rotations, and sums the images") {
  const Beamline beamline;
  const auto planted = [](int ring, int sector) { return 1000.0 * (1 + ring % 7) + 300 * sector; };
  const auto flat = [](int x, int y) { return 0.75 + (x + 3 * y) % 11 / 20.0; };
  beamline.store("flat.edf", flat, float32);
  beamline.store("dark.edf", [](int x, int) { return 40.5 + x; }, float32);
  for (const int image : {1, 3}) {
    beamline.store(fmt::format("x_{}.edf", image), [&](int x, int y) {
      const Angles at = angles_of(x, y);
      const double sine = std::sin(math::radians(at.two_theta));
      const double polarisation = 1 - sine * sine * (1 + 0.9 * std::cos(math::radians(2 * at.chi))) / 2;
      const double level = planted(static_cast<int>(at.two_theta), static_cast<int>((at.chi + 180) / 45));
      return x == 100 ? -1 : std::rint(40.5 + x + image * level * flat(x, y) * at.solid_angle * polarisation);
    });
  }
  const std::vector<std::string> options{"--bins",         "12",
                                         "--range",        "2:14",
                                         "--sectors",      "8",
                                         "--polarisation", "0.9",
                                         "--flat",         beamline / "flat.edf",
                                         "--dark",         beamline / "dark.edf"};
  const ProgramRun run = beamline.run("azint", options);
  REQUIRE(run.status == 0);
  CHECK(beamline.numbers("entry/data/image") == std::vector<double>{1, 3});
  CHECK(beamline.numbers("entry/data/chi")[0] == -157.5);
  const std::vector<double> each = beamline.numbers("entry/data/intensity"),
                            sum = beamline.numbers("entry/sum/intensity");
  REQUIRE(each.size() == 192);
  for (int bin = 0; bin < 96; ++bin) {
    const double level = planted(2 + bin % 12, bin / 12);
    CHECK(each[bin] == Approx(level).epsilon(3e-4));
    CHECK(each[96 + bin] == Approx(3 * level).epsilon(3e-4));
    CHECK(sum[bin] == Approx(4 * level).epsilon(3e-4));
  }
  const auto profile = rows_of(beamline / "out/r.xye");
  REQUIRE(profile.size() == 12);
  CHECK(profile[3][0] == 5.5);
  CHECK(profile[3][1] == Approx(4 * (planted(5, 0) + planted(5, 7)) / 2).epsilon(0.01));

  const std::string file = read_text(beamline / "out/r.h5");
  std::vector<std::string> alone = options;
  alone.insert(alone.end(), {"--workers", "1", "--device", "cpu"});
  REQUIRE(beamline.run("azint", alone).status == 0);
  CHECK((read_text(beamline / "out/r.h5") == file));
  const hdf5::Lock lock;
  const hdf5::Node data = hdf5::Node::open_file(beamline / "out/r.h5") / "entry/data";
  CHECK((data.text("NX_class") == "NXdata" && data.text("signal") == "intensity" &&
         data.number("two_theta_indices") == 2));
}

TEST_CASE("azint counts negative values only where they are trusted, and warns of overloads") {
  const Beamline beamline;
  write_text(beamline / "a.poni", replaced(tilted_poni, "Wavelength", "#"));
  beamline.store("x.edf", [](int x, int) { return x % 2 == 0 ? -3 : 5; });
  const auto mean = [&](const std::string& trusted, bool overloads = false) {
    const ProgramRun run = beamline.run("azint", {"--bins", "1", "--no-solid-angle", "--trusted-range=" + trusted});
    REQUIRE(run.status == 0);
    CHECK((read_text(beamline / "out/r.json").find("\"overloads\"") != std::string::npos) == overloads);
    return rows_of(beamline / "out/r.xye")[0][1];
  };
  CHECK(mean("0:100") == 5);
  CHECK_THAT(read_text(beamline / "out/r.json"), ContainsSubstring("untrusted_pixels") && ContainsSubstring("50 %"));
  CHECK(mean("-100:100") == 1);
  CHECK_THAT(read_text(beamline / "out/r.json"), !ContainsSubstring("untrusted_pixels"));
  CHECK(mean("-100:4", true) == -3);
  CHECK_THAT(beamline.run("azint", {"--unit", "q_A^-1"}).err, ContainsSubstring("--wavelength"));
}

TEST_CASE("azint and spots refuse what they cannot do, and write no results") {
  const Beamline beamline;
  for (const char* name : {"x_1.edf", "x_2.edf"}) beamline.store(name, [](int, int) { return 1; });
  write_text(beamline / "small.npy", sample::numpy("<i4", sample::stored(sample::counts(0), sample::int32)));
  const auto refused = [&](const char* command, const std::vector<std::string>& options, const char* cause,
                           int status = 2) {
    const ProgramRun run = beamline.run(command, options);
    CHECK(run.status == status);
    CHECK_THAT(run.err, ContainsSubstring(cause));
    if (status == 1) CHECK((fs::remove(beamline / "out/r.html") && fs::remove(beamline / "out/r_failed.json")));
    CHECK((!fs::exists(beamline / "out") || fs::is_empty(beamline / "out")));
  };
  refused("azint", {"--bins", "70000"}, "limit of 65535");
  refused("azint", {"--bins", "1000", "--sectors", "360"}, "1000 in each of 360 sectors");
  refused("azint", {"--range", "9:3"}, "smaller number first");
  refused("azint", {"--unit", "r_mm"}, "q_nm^-1");
  refused("azint", {"--range", "100:120"}, "no usable pixel", 1);
  refused("azint", {"--flat", beamline / "small.npy"}, "200 x 160 pixels");
  refused("spots", {"--grid", "1x1"}, "there are 2 images");
  refused("spots", {"--grid", "12"}, "30x20");
  refused("spots", {"--snake"}, "needs --grid");
}

TEST_CASE("azint agrees with pyFAI on a measured powder") {
  const fs::path folder = shared_or_skip("real/powder");
  const TemporaryFolder out;
  // integrate1d(image, 1000, unit="2th_deg", mask=image < 0, polarization_factor=0.99, error_model="poisson",
  // method=(split, "csr", "cython")) in pyFAI 2026.5.0
  struct Expected {
    const char* split;
    int bin;
    double position, intensity, error;
  };
  const Expected expected = GENERATE(values<Expected>({{"none", 263, 8.1450887, 1153.476, 1.357727},
                                                       {"bbox", 268, 8.2844874, 691.6729, 0.6910748},
                                                       {"full", 264, 8.174119, 633.1851, 0.6937745}}));
  REQUIRE(run_friedel({"azint", folder / "CeO2_Pilatus1M.tif.gz", "--poni", folder / "CeO2_Pilatus1M.poni", "--split",
                       expected.split, "--polarisation", "0.99", "-o", out / "r"})
              .status == 0);
  const std::vector<double> row = rows_of(out / "r.xye").at(expected.bin);
  CHECK(row[0] == Approx(expected.position).epsilon(1e-6));
  CHECK(row[1] == Approx(expected.intensity).epsilon(1e-4));
  CHECK(row[2] == Approx(expected.error).epsilon(1e-4));
}

TEST_CASE("spots counts planted spots, tells them from ice and hot pixels, and maps a snake with a hole") {
  const Beamline beamline;
  const auto inverse_d = [](int x, int y) { return 2 * std::sin(math::radians(angles_of(x, y).two_theta / 2)); };
  const auto reach_of = [](int image) { return image == 5 ? 0.35 : image == 2 ? 0.2 : 0; };
  int planted[7] = {};
  for (const int image : {1, 2, 4, 5, 6}) {
    Random random(image);
    beamline.store(fmt::format("a,\"b_{}.edf", image), [&](int x, int y) {
      const int middle_x = x - x % 16 + 7, middle_y = y - y % 16 + 7;
      const bool in_spot =
          std::abs(x - middle_x) + std::abs(y - middle_y) < 2 && inverse_d(middle_x, middle_y) < reach_of(image);
      if (in_spot && x == middle_x && y == middle_y) ++planted[image];
      const double ice = image == 4 ? 40 * std::exp(-math::square((inverse_d(x, y) - 1 / 3.669) / 0.002) / 2) : 0;
      return x == 30 && y == 30 ? 5000 : static_cast<double>(random.poisson(4 + ice + (in_spot ? 200 : 0)));
    });
  }
  const ProgramRun run = beamline.run("spots", {"--grid", "3X2", "--snake"});
  REQUIRE(run.status == 0);
  enum Column { image, spots, resolution, intensity, ice, ice_spots, background, column, row };
  const auto rows = rows_of(beamline / "out/r.csv");
  REQUIRE(rows.size() == 5);
  for (const auto& figures : rows) {
    const int number = static_cast<int>(figures[image]);
    CHECK(figures[spots] == planted[number]);
    CHECK(figures[intensity] == Approx(1000 * planted[number]).epsilon(0.03));
    CHECK(figures[column] == (number < 4 ? number : 7 - number));
    if (number == 4) {
      CHECK(figures[ice] > 4);
    } else {
      CHECK(figures[ice] == 0);
      CHECK(figures[background] == Approx(4).epsilon(0.015));
    }
  }
  CHECK(rows[3][resolution] == Approx(1 / 0.34).epsilon(0.04));
  CHECK(std::isnan(rows[0][resolution]));
  CHECK_THAT(run.out, ContainsSubstring("   2 ..[]..\n") && ContainsSubstring("Best: column 2, row 2 (image 5)"));
  CHECK_THAT(read_text(beamline / "out/r.csv"), ContainsSubstring(",\"a,\"\"b_1.edf\"\n"));
  CHECK_THAT(read_text(beamline / "out/r.json"), ContainsSubstring("\"hits\": 2") &&
                                                     ContainsSubstring("\"code\": \"ice\"") &&
                                                     ContainsSubstring(R"("file": "a,\"b_6.edf"})"));
  CHECK_THAT(read_text(beamline / "out/r.svg"),
             ContainsSubstring(R"(x="40" y="40" width="40" height="40" fill="none")") && !ContainsSubstring("Image 3"));
  CHECK_THAT(beamline.run("spots", {"--grid", "2x3"}).out, ContainsSubstring("Best: column 1, row 3"));
  CHECK_THAT(beamline.run("spots", {"--frames", "6:6"}).out, ContainsSubstring("No image has 5 spots"));
}

TEST_CASE("regress catches a change of one count in an azimuthal profile") {
  const Beamline beamline;
  write_text(beamline / "b.json",
             R"({"cases": [{"name": "p", "command": "azint", "inputs": ["x.edf"], "options": ["--poni", "a.poni"]}]})");
  beamline.store("x.edf", [](int, int) { return 9; });
  REQUIRE(run_friedel({"regress", beamline / "b.json", "-o", beamline / "work", "--record"}).status == 0);
  CHECK(run_friedel({"regress", beamline / "b.json", "-o", beamline / "work"}).status == 0);
  beamline.store("x.edf", [](int x, int y) { return x + y == 0 ? 10 : 9; });
  CHECK_THAT(run_friedel({"regress", beamline / "b.json", "-o", beamline / "work"}).out,
             ContainsSubstring("CHANGED: first in intensities"));
}
