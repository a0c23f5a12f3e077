#include <fmt/format.h>

#include "tests/reader/xds/xds_folder.h"

namespace friedel::test {

using namespace sample;

TEST_CASE("XDS numbers frames by the digits in the template's place") {
  const XdsFolder folder(from_to(1101, 1110));
  const std::string angles = "\nOSCILLATION_RANGE=0.5 STARTING_ANGLE=7";
  for (const char* lines : {"x_????.cbf\nDATA_RANGE=1103 1106", "x_1???.cbf CBF DATA_RANGE=103 106"}) {
    const DataSet data = folder.read(fmt::format("NAME_TEMPLATE_OF_DATA_FRAMES=../{}{}", lines, angles));
    CHECK(data.sweeps.at(0).experiment.scan == Scan{7, 0.5, 4, 3});
    CHECK(decoded(data.sweeps[0], 0) == counts(1103));
    CHECK(data.warnings.empty());
  }
  CHECK(has(warnings_of(folder.read(only_template + "DATA_RANGE=1105 1200"), "missing_frames"), "1101 to 1110"));
  CHECK(has(folder.refuses(only_template + "DATA_RANGE=1 10"), "line 2: DATA_RANGE= 1 10 selects none"));
}

TEST_CASE("Excluded frames are left out without a warning, and the others keep their angles") {
  const XdsFolder folder(from_to(1, 10));
  const DataSet data = folder.read(plain_input + "EXCLUDE_DATA_RANGE=1 1 EXCLUDE_DATA_RANGE=5 6");
  const Sweep& sweep = data.sweeps.at(0);
  CHECK(sweep.experiment.scan == Scan{10.5, 0.5, 9, 2});
  CHECK(decoded(sweep, 3).empty());
  CHECK(decoded(sweep, 5) == counts(7));
  CHECK(data.warnings.empty());
  CHECK(has(folder.refuses(plain_input + "EXCLUDE_DATA_RANGE=1 10"), "leave none of the frames"));

  std::filesystem::remove(folder / "x_0007.cbf");
  CHECK(has(warnings_of(folder.read(plain_input + "EXCLUDE_DATA_RANGE=5 6"), "missing_frames"), "7"));
}

TEST_CASE("A template finds compressed images, and folders with blanks and signs in their names") {
  const XdsFolder folder;
  std::filesystem::create_directory(folder.path() / "pH=7 données");
  for (const int number : {1, 2}) {
    folder.add(fmt::format("pH=7 données/y_{:03}.cbf.gz", number), gzipped(cbf(pilatus_header(9.5 + number * 0.5))));
  }
  for (const char* name : {"y_???.cbf", "y_???.cbf.gz  CBF", "y_???.cbf SMV DIRECT ! old", "y_###.cbf"}) {
    const std::string input = fmt::format("NAME_TEMPLATE_OF_DATA_FRAMES={}/{}", folder / "pH=7 données", name);
    CHECK(folder.sweep(input).experiment.scan == Scan{10, 0.5, 2, 1});
  }
}

TEST_CASE("An XDS.INP gives a cell only together with a group, and zero is unknown") {
  const XdsFolder folder;
  const std::string cell = plain_input + "UNIT_CELL_CONSTANTS=79 79 38 3*90\n";
  const StatedSettings known = folder.read(cell + "SPACE_GROUP_NUMBER=96 INCLUDE_RESOLUTION_RANGE=50 1.8").stated;
  CHECK(known.space_group == "96");
  CHECK(known.cell == Cell{79, 79, 38, 90, 90, 90});
  CHECK(known.d_max == 50);
  CHECK(known.d_min == 1.8);

  const DataSet unknown = folder.read(cell + "SPACE_GROUP_NUMBER=0 INCLUDE_RESOLUTION_RANGE=50 0");
  CHECK(!unknown.stated.space_group);
  CHECK(!unknown.stated.cell);
  CHECK(!unknown.stated.d_min);
  CHECK(has(warnings_of(unknown, "ignored_keywords"), "UNIT_CELL_CONSTANTS"));
}

TEST_CASE("Ignored keywords are listed once, and of two values the later counts, with a warning") {
  const DataSet data =
      XdsFolder().read(plain_input + "JOB=XYCORR INIT\nSPOT_RANGE=1 2 SPOT_RANGE=3 3\nFUTURE_THING=1\n" +
                       "FRIEDEL'S_LAW=FALSE REFINE(IDXREF)=BEAM AXIS ORGX=14 ORGY=9.750 GAIN=");
  CHECK(has(warnings_of(data, "ignored_keywords"),
            "ignored: JOB, SPOT_RANGE, FUTURE_THING (unknown, in line 13), FRIEDEL'S_LAW, REFINE(IDXREF)"));
  CHECK(has(warnings_of(data, "header_value"), "ORGX= has one value in line 3 and another in line 14"));
  CHECK(data.warnings.size() == 2);
  CHECK(near(data.sweeps[0].experiment.beam_centre(), PixelPosition{13.5, 9.25}));
}

TEST_CASE("An XDS.INP may spell its numbers as Fortran does, and its keywords loosely") {
  const XdsFolder folder;
  const Experiment expected = folder.sweep(plain_input).experiment;
  for (const auto& [usual, other] : {std::pair("=170", "= +1.7D+2"),
                                     {"=0.5", "=.5"},
                                     {"=0 0 1", "=2*0. 1."},
                                     {"=0 0 1", "=0,0,1.021"},
                                     {"=0 0 1", "=0, 0, 1"},
                                     {"ORGX=12 ", "orgx = 12, "}}) {
    INFO(other);
    const Experiment found = folder.sweep(replaced(plain_input, usual, other)).experiment;
    CHECK(near(found.detector.panels[0].origin, expected.detector.panels[0].origin, 1e-12));
    CHECK(found.scan == expected.scan);
  }
}

TEST_CASE("A fault in an XDS.INP is refused with its line") {
  const XdsFolder folder;
  for (const auto& [line, message] : {std::pair("DETECTOR_DISTANSE=170", "Is DETECTOR_DISTANCE= meant?"),
                                      {"WAVELENGTH=1", "Is X-RAY_WAVELENGTH= meant?"},
                                      {"QX=0,172", "is not one number"},
                                      {"UNTRUSTED_RECTANGLE=1 2,5 3", "is not 4 numbers"},
                                      {"ORGX=$ORGX", "is not one number"},
                                      {"ROTATION_AXIS=1 0", "is not 3 numbers"},
                                      {"ROTATION_AXIS=0 0 0", "is not a direction"},
                                      {"0 1 0", "does not start with KEYWORD="},
                                      {"NX=2463", "does not fit the images, of 24 x 20"},
                                      {"QX=172", "is not a pixel size in mm"},
                                      {"DETECTOR_DISTANCE=0.17", "is not a detector distance in mm"},
                                      {"DATA_RANGE=3 1", "is not a first and a last frame"},
                                      {"DATA_RANGE=1 2.5", "must be whole"},
                                      {"SEGMENT=1 25 1 20", "within 24 x 20"},
                                      {"SEGMENT_ORGX=1", "must follow the SEGMENT="},
                                      {"UNTRUSTED_ELLIPSE=9 3 1 5", "x1 x2 y1 y2"},
                                      {"SPACE_GROUP_NUMBER=231", "from 1 to 230"},
                                      {"SPACE_GROUP_NUMBER=1 UNIT_CELL_CONSTANTS=9 9 9 9 9 170", "not a possible cell"},
                                      {"NAME_TEMPLATE_OF_DATA_FRAMES=x_????.cbf", "no file fits"},
                                      {"NAME_TEMPLATE_OF_DATA_FRAMES=x_??_2M.cbf", "last number"}}) {
    const std::string refused = folder.refuses(plain_input + line);
    INFO(refused);
    CHECK(has(refused, "XDS.INP: line 11: "));
    CHECK(has(refused, message));
  }
  CHECK(has(folder.refuses("! nothing\n"), "no NAME_TEMPLATE_OF_DATA_FRAMES="));
  CHECK(has(folder.refuses(plain_input + "UNTRUSTED_RECTANGLE=0 99 0 99"), "leave no pixel"));
  CHECK(has(folder.refuses(std::string(2 << 20, '\n')), "larger than"));
}

TEST_CASE("Several XDS.INP files are several sweeps, unless they name the same frames") {
  const XdsFolder folder(from_to(1, 6));
  const std::string first = folder.add("xds/a.inp", plain_input + "DATA_RANGE=1 3");
  CHECK(open_data_set({first, folder.add("xds/XDS.INP.b", plain_input + "DATA_RANGE=4 6")}).sweeps.size() == 2);
  CHECK(has(refusal({first, folder.path().string()}), "frames 1 to 3 are named twice"));
}

}  // namespace friedel::test
