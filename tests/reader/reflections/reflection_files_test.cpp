#include <zlib.h>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <gemmi/mtz.hpp>

#include "common/errors.h"
#include "common/math/random.h"
#include "reader/reflections/merged_mtz.h"
#include "reader/reflections/unmerged_files.h"
#include "tests/support/support.h"

using namespace friedel;
using namespace friedel::test;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;

namespace {

const std::string geometry = R"(!SPACE_GROUP_NUMBER=    5
!UNIT_CELL_CONSTANTS=    60.000    40.000    50.000  90.000 100.000  90.000
!ROTATION_AXIS= -1.000000  0.000000  0.000000
!OSCILLATION_RANGE=  0.250000
!STARTING_ANGLE=    30.000
!STARTING_FRAME=       1
!X-RAY_WAVELENGTH=  1.000000
!INCIDENT_BEAM_DIRECTION=  0.000000  0.000000  1.000000
!NX=  2000  NY=  2100    QX=  0.100000  QY=  0.100000
!ORGX=   1000.50  ORGY=   1100.50  DETECTOR_DISTANCE=   100.000
)";

const std::string items = R"(!ITEM_H=1
!ITEM_K=2
!ITEM_L=3
!ITEM_IOBS=4
!ITEM_SIGMA(IOBS)=5
!ITEM_XD=6
!ITEM_YD=7
!ITEM_ZD=8
)";

const std::string corrected =
    "!FORMAT=XDS_ASCII    MERGE=FALSE    FRIEDEL'S_LAW=TRUE\n!DATA_RANGE=   5  44\n" + geometry + items + R"(!ITEM_RLP=9
!ITEM_PEAK=10
!END_OF_HEADER
     2     0    -3  1.500E+02  1.200E+01  1200.5   900.5      6.5   0.25000  80  55  -12.30
     1     1     4  9.000E+03 -9.000E+01  1300.0   950.0     10.0   0.30000 100  55   12.30
    -3     1     4-2.000E+00  3.000E+00  1400.0   990.0     43.0   0.35000 100  10   12.30
!END_OF_DATA
)";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

UnmergedFiles read_contents(const std::vector<std::string>& contents) {
  const TemporaryFolder folder;
  std::vector<std::string> paths;
  for (const std::string& content : contents) {
    paths.push_back(folder / ("input" + std::to_string(paths.size())));
    write_text(paths.back(), content);
  }
  return read_unmerged_files(paths);
}

/// Columns are given as a type's letter and then the label.
gemmi::Mtz make_mtz(const std::vector<std::string>& columns, const std::vector<float>& values) {
  gemmi::Mtz mtz(true);
  mtz.set_spacegroup(gemmi::find_spacegroup_by_name("P 21 21 21"));
  mtz.add_dataset("data").wavelength = 1.1;
  mtz.set_cell_for_all({30, 40, 50, 90, 90, 90});
  for (const std::string& column : columns) mtz.add_column(column.substr(1), column[0], -1, -1, false);
  mtz.set_data(values.data(), values.size());
  return mtz;
}

void add_batch(gemmi::Mtz& mtz, int number, float start, float end) {
  gemmi::Mtz::Batch& batch = mtz.batches.emplace_back();
  batch.number = number;
  batch.floats[36] = start;
  batch.floats[37] = end;
}

std::string bytes_of(const gemmi::Mtz& mtz) {
  std::string bytes;
  mtz.write_to_string(bytes);
  return bytes;
}

std::string small_unmerged_mtz() {
  gemmi::Mtz mtz = make_mtz({"YM/ISYM", "BBATCH", "JI", "QSIGI", "RROT", "RFRACTIONCALC", "IFLAG"},
                            {1, 2, 3, 2,   1,  10, 1, 359.25, 1,   0,    // A Friedel mate
                             1, 2, 4, 1,   4,  20, 2, 0.01,   1,   0,    // After the wrap at 360°, and a missing batch
                             1, 2, 5, 1,   2,  30, 3, 359.5,  1,   64,   // Rejected
                             1, 2, 6, 257, 1,  30, 3, 359.5,  0.3, 0,    // The two parts of a whole
                             1, 2, 6, 257, 2,  70, 4, 359.5,  0.7, 0,    //
                             1, 2, 7, 257, 4,  50, 5, 0.75,   0.4, 0,    // A part without its rest
                             1, 2, 8, 1,   11, 60, 6, 89.25,  1,   0});  // In a sweep that turns backward
  add_batch(mtz, 1, 359, 359.5);
  add_batch(mtz, 2, 359.5, 360);
  add_batch(mtz, 4, 0.5, 1);
  add_batch(mtz, 11, 90, 89);
  return bytes_of(mtz);
}

MergedMtz read_merged(const std::string& content) {
  const TemporaryFolder folder;
  write_text(folder / "merged.mtz", content);
  return read_merged_mtz(folder / "merged.mtz");
}

}  // namespace

TEST_CASE("XDS_ASCII.HKL gives its observations and its geometry") {
  const UnmergedData data = read_contents({corrected}).data;
  CHECK(data.space_group == "C 1 2 1");
  CHECK(data.cell == Cell{60, 40, 50, 90, 100, 90});
  REQUIRE(data.observations.size() == 2);
  CHECK(data.observations[0] == Observation{.hkl = {2, 0, -3},
                                            .intensity = 150,
                                            .sigma = 12,
                                            .x = 1200,
                                            .y = 900,
                                            .z = 2.5,
                                            .fraction = 0.8F,
                                            .correction = 0.25});
  CHECK(data.observations[1].intensity == -2);
  const Experiment& sweep = data.sweeps.at(0);
  CHECK(sweep.scan == Scan{31, 0.25, 40, 5});
  CHECK(sweep.goniometer.rotation_axis() == Vec3{-1, 0, 0});
  CHECK(sweep.beam_centre().x == Approx(1000));
  CHECK(sweep.beam_centre().y == Approx(1100));
  CHECK(sweep.detector.panels[0].origin.z == -100);
}

TEST_CASE("An XDS file reads the same with CRLF, a byte order mark, blank lines or gzip") {
  const Observations plain = read_contents({corrected}).data.observations;
  CHECK(read_contents({"\xEF\xBB\xBF" + replaced(corrected, "\n", " \r\n\r\n")}).data.observations == plain);
  CHECK(read_contents({corrected.substr(0, corrected.size() - 1)}).data.observations == plain);
  const TemporaryFolder folder;
  gzFile file = gzopen((folder / "x.gz").c_str(), "wb");
  gzputs(file, corrected.c_str());
  gzclose(file);
  CHECK(read_unmerged_files({folder / "x.gz"}).data.observations == plain);
}

TEST_CASE("A long XDS file loses no line between the blocks that threads read") {
  std::string lines;
  for (int i = 0; i < 100000; ++i) lines += "1 1 1 " + std::to_string(i) + " 1 1 1 7 1 100\n";
  const auto observations =
      read_contents({replaced(corrected, "!END_OF_DATA", lines + "!END_OF_DATA")}).data.observations;
  REQUIRE(observations.size() == 100002);
  CHECK(observations[77779].intensity == 77777);
}

TEST_CASE("Each data set of an XSCALE file is a sweep") {
  const UnmergedFiles files =
      read_contents({"!FORMAT=XDS_ASCII MERGE=FALSE\n!SPACE_GROUP_NUMBER=1\n!UNIT_CELL_CONSTANTS= 30 40 50 90 90 90\n"
                     "! ISET= 1 X-RAY_WAVELENGTH= 0.9 (<0 if unknown)\n! ISET= 3 X-RAY_WAVELENGTH= 1.2\n"
                     "! ISET= 3 STARTING_ANGLE= 10 STARTING_FRAME= 1 OSCILLATION_RANGE= 0.1\n" +
                     items +
                     "!ITEM_ISET=9\n!END_OF_HEADER\n1 2 3 5 1 9 9 0.5 1\n1 2 3 6 1 9 9 20.5 3\n1 2 4 6 1 9 9 29.5 "
                     "3\n!END_OF_DATA\n"});
  REQUIRE(files.data.sweeps.size() == 2);
  CHECK(files.data.sweeps[1].beam.wavelength == 1.2);
  CHECK(files.data.sweeps[1].scan == Scan{12, 0.1, 10, 21});
  CHECK(files.data.observations[2].sweep == 1);
  REQUIRE(files.warnings.size() == 1);
  CHECK_THAT(files.warnings[0].message, ContainsSubstring("data set 1 has no OSCILLATION_RANGE"));
}

TEST_CASE("INTEGRATE.HKL is corrected for polarisation, and its variances are those of counting") {
  // Both reflections are at 45°: the first in the plane of polarisation, the second across it.
  const UnmergedFiles files = read_contents({"!OUTPUT_FILE=INTEGRATE.HKL\n" + geometry + R"(!OVERLOAD= 5000
!VARIANCE_MODEL= 4.000E+00 1.000E-04
!H,K,L,IOBS,SIGMA,XCAL,YCAL,ZCAL,RLP,PEAK,CORR,MAXC,
!             XOBS,YOBS,ZOBS,ALF0,BET0,ALF1,BET1,PSI,ISEG
!END_OF_HEADER
 2 0 1 3.000E+03 1.000E+02 2000.5 1100.5 3.2 0.5 100 90 4000 0 0 0 1 2 3 4 5 1
 2 0 2 3.000E+03 1.000E+02 1000.5  100.5 3.2 0.5 100 90 5000 0 0 0 1 2 3 4 5 1
 2 0 3 3.000E+03 1.000E+02 1000.5  100.5 3.2 0.5 100 90 5001 0 0 0 1 2 3 4 5 1
!END_OF_DATA
)"});
  const Observations& seen = files.data.observations;
  CHECK(seen.at(0).intensity == Approx(3000 * 0.75 / 0.505));
  CHECK(seen.at(1).intensity == Approx(3000 * 0.75 / 0.995));
  CHECK(seen[0].sigma / seen[0].intensity == Approx(40.0 / 3000));
  CHECK(seen.size() == 2);
  CHECK_THAT(files.warnings.at(1).message, ContainsSubstring("1 with a saturated pixel"));
}

TEST_CASE("INTEGRATE.HKL's overloads are known by the highest count that they share") {
  const auto kept = [](const std::vector<std::string>& counts) {
    std::string text = geometry + "!H,K,L,IOBS,SIGMA,XCAL,YCAL,ZCAL,RLP,PEAK,CORR,MAXC,\n!END_OF_HEADER\n";
    for (const std::string& count : counts) text += "2 0 1 3000 100 900 900 3.2 0.5 100 90 " + count + "\n";
    return read_contents({text + "!END_OF_DATA\n"}).data.observations.size();
  };
  CHECK(kept({"65535", "65534", "65535"}) == 1);
  CHECK(kept({"65535", "65534", "65534"}) == 3);
  CHECK(kept({"12", "7", "12"}) == 3);
}

TEST_CASE("CORRECT's variance model is undone, and its rejections are counted") {
  const UnmergedFiles files = read_contents({replaced(corrected, "!ITEM_H=", "!VARIANCE_MODEL= 4 1.2E-03\n!ITEM_H=")});
  CHECK(files.data.observations.at(0).sigma == Approx(3));
  CHECK_THAT(files.warnings.at(0).message, ContainsSubstring("1 that XDS rejected"));
}

TEST_CASE("The lattice of the most files wins, or the reference's") {
  const TemporaryFolder folder;
  const std::vector<std::string> paths{folder / "foreign", folder / "a", folder / "b"};
  for (const std::string& path : paths) write_text(path, corrected);
  write_text(paths[0], replaced(corrected, "50.000", "70.000"));
  const UnmergedFiles most = read_unmerged_files(paths);
  CHECK(std::ranges::equal(most.origins, std::vector{paths[1], paths[2]}, {}, &SweepOrigin::name));
  CHECK(most.data.cell.c == 50);
  CHECK(most.warnings.at(0).code == Finding::sweep_not_indexed);
  const UnmergedFiles chosen = read_unmerged_files(paths, {{{60, 40, 70, 90, 100, 90}, "C 2"}});
  CHECK(std::ranges::equal(chosen.origins, std::vector{paths[0]}, {}, &SweepOrigin::name));
}

TEST_CASE("A second file is moved to the first one's axes") {
  // The primitive cell on the axes (a - b) / 2, (a + b) / 2 and c.
  const std::string primitive =
      replaced(replaced(corrected, "NUMBER=    5", "NUMBER=1"), "60.000    40.000    50.000  90.000 100.000  90.000",
               "36.06 36.06 50 98.31 98.31 67.38");
  const UnmergedData data = read_contents({corrected, primitive}).data;
  REQUIRE(data.observations.size() == 4);
  const Miller hkl = data.observations[3].hkl;
  CHECK(Miller{std::abs(hkl[0]), std::abs(hkl[1]), hkl[0] * hkl[2]} == Miller{2, 4, -8});
  CHECK(data.observations[3].sweep == 1);
  CHECK_THROWS_WITH(read_contents({corrected, replaced(corrected, "50.000", "70.000")}),
                    ContainsSubstring("input1") && ContainsSubstring("Merge them separately"));
}

TEST_CASE("An unmerged MTZ gives observed indices, sweeps and whole reflections") {
  const UnmergedData data = read_contents({small_unmerged_mtz()}).data;
  REQUIRE(data.sweeps.size() == 2);
  CHECK(data.sweeps[0].scan == Scan{359, 0.5, 4, 1});
  CHECK(data.sweeps[1].scan == Scan{-90, 1, 1, 11});
  CHECK(data.sweeps[1].goniometer.rotation_axis() == Vec3{-1, 0, 0});
  CHECK(data.sweeps[0].beam.wavelength == Approx(1.1));
  const Observations& seen = data.observations;
  REQUIRE(seen.size() == 4);
  CHECK(seen[0] == Observation{.hkl = {-1, -2, -3}, .intensity = 10, .sigma = 1, .z = 0.5});
  CHECK(seen[1].z == Approx(2.02).margin(1e-4));
  CHECK(seen[2] == Observation{.hkl = {1, 2, 8}, .intensity = 60, .sigma = 6, .z = 0.75, .sweep = 1});
  CHECK(seen[3] == Observation{.hkl = {1, 2, 6}, .intensity = 100, .sigma = 5, .z = 1});
}

TEST_CASE("Parts are summed by their frames, and kept if their numbers or their fractions make a whole") {
  std::vector<float> values;
  const auto add = [&](float l, float batch, float angle, const std::vector<std::pair<float, float>>& parts) {
    for (const auto& [fraction, code] : parts)
      values.insert(values.end(), {1, 2, l, 257, batch++, 100 * fraction, 1, angle, fraction, code});
  };
  std::vector<std::pair<float, float>> wide;
  for (int i = 1; i <= 10; ++i) wide.emplace_back(0.1F, 1000 + i);
  add(3, 1, 5.25, wide);
  add(4, 1, 1, {{0.4, 201}, {0.5, 302}, {0.1, 303}});              // They differ on their number
  add(5, 1, 1, {{0.5, 201}, {0.4, 202}});                          // Whole by their numbers
  add(6, 1, 1, {{0.5, 201}, {0.5, 202}, {0.5, 201}, {0.5, 202}});  // Two passages
  add(7, 1, 1, {{0.6, 201}, {0.6, 302}});                          // Too much
  gemmi::Mtz mtz = make_mtz({"YM/ISYM", "BBATCH", "JI", "QSIGI", "RROT", "RFRACTIONCALC", "IMPART"}, values);
  for (int i = 0; i < 10; ++i) add_batch(mtz, i + 1, static_cast<float>(i), static_cast<float>(i + 1));
  const UnmergedFiles files = read_contents({bytes_of(mtz)});
  std::vector<long> sums;
  for (const Observation& seen : files.data.observations) sums.push_back(std::lround(seen.intensity));
  CHECK(sums == std::vector<long>{100, 100, 90, 100, 100});
  CHECK(files.data.observations[0].z == Approx(5.25));
  CHECK_THAT(files.warnings.at(0).message, ContainsSubstring("2 with parts"));
}

TEST_CASE("MOSFLM's and DIALS' measured files have orientations that fit") {
  for (const std::string name : {"brap_pk_6A", "hypf", "centroid_dials"}) {
    const UnmergedData data = read_unmerged_files({shared_or_skip("real/unmerged/" + name + ".mtz.gz")}).data;
    REQUIRE(data.sweeps.at(0).crystal);
    CHECK((data.sweeps[0].crystal->mosaicity > 0.15 && data.sweeps[0].crystal->mosaicity < 0.22));
  }
}

TEST_CASE("Weak reflections take the fitted intensity, and strong ones the summed") {
  gemmi::Mtz mtz = make_mtz(
      {"YM/ISYM", "BBATCH", "JI", "QSIGI", "JIPR", "QSIGIPR"},
      {1, 2, 3, 1, 1, 20, 9, 30, 6, /**/ 1, 2, 4, 1, 1, 9e4, 300, 8e4, 290, /**/ 1, 2, 5, 1, 1, 7, 9, NAN, NAN});
  add_batch(mtz, 1, 0, 1);
  const Observations seen = read_contents({bytes_of(mtz)}).data.observations;
  CHECK(seen.at(0).intensity == Approx(30));
  CHECK(seen.at(1).intensity == Approx(9e4));
  CHECK(seen.at(2).intensity == 7);
}

TEST_CASE("DIALS' unmerged L-cysteine has four sweeps whose orientations fit") {
  const UnmergedFiles files = read_unmerged_files({shared_or_skip("real/l-cysteine-unmerged.mtz.gz")});
  CHECK(files.warnings.empty());
  CHECK(files.data.observations.size() == 11944);
  REQUIRE(files.data.sweeps.size() == 4);
  CHECK(files.data.sweeps[3].crystal);
  CHECK(files.data.sweeps[3].scan.frame_count == 1700);
}

TEST_CASE("A bad reflection file is refused with its name and the cause") {
  const auto refused = [](const std::string& content, const std::string& cause) {
    CHECK_THROWS_WITH(read_contents({content}), ContainsSubstring("input0") && ContainsSubstring(cause));
  };
  refused("", "empty");
  refused("###CBF: VERSION 1.5", "friedel process");
  refused(corrected.substr(0, 200), "!END_OF_HEADER");
  refused(corrected.substr(0, corrected.size() - 30), "cut short");
  refused(replaced(corrected, "MERGE=FALSE", "MERGE=TRUE"), "merged data");
  refused(replaced(corrected, "1300.0", "******"), "line 25: item 6");
  refused(replaced(corrected, "    -3     1", "-30000     1"), "not a Miller index");
  refused(replaced(corrected, "100.000  90.000", "200.000  90.000"), "cell");
  refused(replaced(corrected, "   5  44", "1 900000"), "limit of 500000");
  refused(replaced(small_unmerged_mtz(), "SYMM X,Y,Z", "SYMM X,X,Z"), "invert");
  refused(replaced(corrected, "!ITEM_ZD=8\n", ""), "ZD");
  refused(small_unmerged_mtz().substr(0, 200), "cut short");
  refused(replaced(small_unmerged_mtz(), "NCOL       10            7", "NCOL       10    999999999"), "announces more");
  refused(bytes_of(make_mtz({"JIMEAN"}, {1, 2, 3, 4})), "merged data");
  CHECK_THROWS_WITH(read_merged(small_unmerged_mtz()), ContainsSubstring("unmerged data"));
  CHECK_THROWS_WITH(read_merged(bytes_of(make_mtz({"PPHI"}, {1, 2, 3, 4}))),
                    ContainsSubstring("no column of intensities"));
}

TEST_CASE("A reflection file with damaged bytes is read or refused, and nothing else") {
  Random random(3);
  int refused = 0;
  for (const std::string& whole : {corrected, small_unmerged_mtz()}) {
    for (int round = 0; round < 400; ++round) {
      std::string damaged = whole;
      for (int i = 0; i < 3; ++i) {
        const char letter = "\0\xFF\x7F-9 \nE"[random.below(8)];
        damaged[random.below(damaged.size())] = letter;
      }
      try {
        read_contents({damaged});
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  CHECK((refused > 100 && refused < 800));
}

TEST_CASE("A merged MTZ is moved to the asymmetric unit, with its Friedel mates and free flags") {
  const MergedMtz file = read_merged(
      bytes_of(make_mtz({"IR-free-flags", "KI(+)", "MSIGI(+)", "KI(-)", "MSIGI(-)"},
                        {-1, 2, 3, 1, 10, 3, 20, 4, /**/ 1, 1, 1, NAN, NAN, NAN, 8, 2, /**/ 1, 0, 0, 0, 1, 1, 1, 1})));
  REQUIRE(file.rows.size() == 2);
  CHECK(file.rows[0].mean == MergedMtz::Intensity{8, 2});
  CHECK(file.rows[0].free_flag == -1);
  CHECK(file.rows[1].hkl == Miller{1, 2, 3});
  CHECK(file.rows[1].plus == MergedMtz::Intensity{20, 4});
  CHECK(file.rows[1].mean == MergedMtz::Intensity{15, 2.5});
  CHECK(file.rows[1].free_flag == 1);
}

TEST_CASE("A merged MTZ without intensities gives its measured amplitudes, squared") {
  const MergedMtz file = read_merged(bytes_of(make_mtz({"FFC", "PPHIC", "FFP", "QSIGFP"}, {1, 2, 3, 7, 90, 5, 0.5})));
  CHECK(file.rows.at(0).mean == MergedMtz::Intensity{25, 5});
}

TEST_CASE("A merged MTZ gives the columns of one dataset, or its free flags alone") {
  gemmi::Mtz mtz = make_mtz({"FFP", "QSIGFP", "GF(+)", "LSIGF(+)", "GF(-)", "LSIGF(-)"}, {1, 2, 3, 5, 1, 8, 1, 9, 1});
  const int derivative = mtz.add_dataset("derivative").id;
  for (std::size_t i = 5; i < mtz.columns.size(); ++i) mtz.columns[i].dataset_id = derivative;
  CHECK(read_merged(bytes_of(mtz)).amplitude_columns == "FP,SIGFP");
  CHECK(read_merged(bytes_of(make_mtz({"IFREER"}, {1, 2, 3, 7}))).rows.at(0).free_flag == 7);
}
