#include "writer/reflections/reflection_files.h"

#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/intensit.hpp>
#include <gemmi/read_cif.hpp>
#include <gemmi/refln.hpp>
#include <gemmi/xds2mtz.hpp>

#include "common/errors.h"
#include "reader/reflections/unmerged_files.h"
#include "scaling/reduce.h"
#include "tests/support/reduce.h"
#include "tests/support/support.h"
#include "tests/writer/planted_observations.h"

using namespace friedel;
using namespace friedel::test;
using Catch::Approx;

namespace {

gemmi::Mtz read_with_gemmi(const FileContent& file) {
  const std::string bytes = bytes_of(file);
  gemmi::MemoryStream stream(bytes.data(), bytes.size());
  gemmi::Mtz mtz;
  mtz.read_stream(stream, true);
  return mtz;
}

Reduction planted_reduction() {
  UnmergedData data = planted_observations("P 43 21 2", {30, 30, 38, 90, 90, 90}, 2);
  for (std::size_t i = 0; i < data.observations.size(); i += 500) data.observations[i].intensity += 1e5;
  StageClock clock;
  return test::reduce(Backend::cpu(), data, {.space_group = "P 43 21 2"}, clock);
}

void sort_by_passage(Observations& observations) {
  std::ranges::sort(observations, {}, [](const Observation& seen) { return std::tuple(seen.sweep, seen.hkl, seen.z); });
}

/// The largest error of a reflection's position in reciprocal space, over its length.
double orientation_error(const Experiment& read, const Experiment& planted) {
  const auto against_beam = [](const Experiment& sweep, double z, int i) {
    const Vec3 axis = (sweep.goniometer.rotation(sweep.scan.angle_at(z)) * sweep.crystal->basis).column(i);
    const Vec3 beam = sweep.beam.direction, spindle = sweep.goniometer.rotation_axis();
    return Vec3{dot(axis, beam), dot(axis, spindle), dot(axis, cross(beam, spindle))};
  };
  double largest = 0;
  for (int i = 0; i < 3; ++i) {
    const Vec3 wanted = against_beam(planted, 30, i);
    largest = std::max(largest, length(against_beam(read, 30, i) - wanted) / length(wanted));
  }
  return largest;
}

}  // namespace

TEST_CASE("gemmi's merge of the unmerged MTZ gives the merged MTZ and its statistics") {
  const Reduction reduction = planted_reduction();
  REQUIRE(reduction.rejections.outliers > 0);
  const gemmi::Mtz merged = read_with_gemmi(merged_mtz(reduction.merged));
  gemmi::Intensities theirs;
  theirs.import_unmerged_intensities_from_mtz(read_with_gemmi(unmerged_mtz(reduction.unmerged)));
  theirs.prepare_for_merging(gemmi::DataType::Mean);
  const gemmi::MergingStats statistics = theirs.calculate_merging_stats(nullptr, 'Y')[0];
  CHECK(statistics.all_refl == reduction.statistics.overall.observations);
  CHECK(statistics.r_meas() == Approx(reduction.statistics.overall.r_meas).epsilon(1e-4));
  CHECK(statistics.cc_half() == Approx(reduction.statistics.overall.cc_half).epsilon(1e-5));

  theirs.merge_in_place(gemmi::DataType::Mean);
  REQUIRE(std::ssize(theirs.data) == merged.nreflections);
  CHECK(merged.spacegroup->xhm() == "P 43 21 2");
  const auto &values = merged.get_column_with_label("IMEAN"), &sigmas = merged.get_column_with_label("SIGIMEAN");
  for (std::size_t i = 0; i < theirs.data.size(); ++i) {
    REQUIRE(theirs.data[i].hkl == merged.get_hkl(i * merged.columns.size()));
    REQUIRE(values[i] == Approx(theirs.data[i].value).margin(1e-3 * sigmas[i]));
    REQUIRE(sigmas[i] == Approx(theirs.data[i].sigma).epsilon(1e-4));
  }
}

TEST_CASE("An MTZ header names its space group and ranges, in every kind of setting") {
  const std::string name = GENERATE("P 1", "I 1 2 1", "P 1 21/n 1", "R 3:H", "R 3 2:R", "P 21 2 21", "F d -3 m:2");
  MergedData data{{20, 20, 20, 90, 90, 90},
                  name,
                  0.9,
                  {{.hkl = {2, 2, 0}, .intensity = {-3, 1}}, {.hkl = {4, 0, 0}, .intensity = {7, 2}}}};
  if (name == "R 3:H") data.cell.gamma = 120;
  gemmi::Mtz mtz = read_with_gemmi(merged_mtz(data));
  CHECK(gemmi::split_centering_vectors(mtz.symops).is_same_as(gemmi::get_spacegroup_by_name(name).operations()));
  CHECK(mtz.spacegroup->xhm() == name);
  CHECK(mtz.max_1_d2 == Approx(mtz.calculate_min_max_1_d2()[1]));
  CHECK(mtz.get_column_with_label("IMEAN").min_value == -3);
  CHECK(mtz.get_column_with_label("IMEAN").max_value == 7);
  CHECK(std::isnan(mtz.get_column_with_label("DANO")[0]));
  CHECK(mtz.last_dataset().wavelength == Approx(0.9));
}

TEST_CASE("An MTZ header has the count and the ranges of all rows, wherever their extremes lie") {
  MergedData data{{20, 30, 40, 90, 100, 90}, "P 1", 0.9};
  for (int i = 0; i < 40'000; ++i)
    data.reflections.push_back({.hkl = {i % 37 - 18, i / 37 % 41, i / 1517 + 1}, .intensity = {5, 1}});
  data.reflections[17'001].intensity.value = -8;
  data.reflections[39'998].intensity.value = 9e8;
  const gemmi::Mtz mtz = read_with_gemmi(merged_mtz(data));
  CHECK(mtz.nreflections == 40'000);
  CHECK(mtz.min_1_d2 == Approx(mtz.calculate_min_max_1_d2()[0]));
  CHECK(mtz.max_1_d2 == Approx(mtz.calculate_min_max_1_d2()[1]));
  CHECK(mtz.get_column_with_label("IMEAN").min_value == -8);
  CHECK(mtz.get_column_with_label("IMEAN").max_value == 9e8F);
}

TEST_CASE("The unmerged MTZ is sorted, and gives its angles in degrees") {
  const gemmi::Mtz mtz = read_with_gemmi(unmerged_mtz(planted_observations("C 2", {36, 25, 28, 90, 104, 90}, 2)));
  CHECK(std::ranges::is_sorted(mtz.sorted_row_indices(5)));
  REQUIRE(mtz.batches.size() == 160);
  CHECK(mtz.batches[0].number == 11);
  CHECK(mtz.batches[80].number == 1001);
  CHECK(mtz.batches[1].phi_start() == -18.5F);
  CHECK(mtz.batches[81].phi_end() == 53);
  const auto &batch = mtz.get_column_with_label("BATCH"), &angle = mtz.get_column_with_label("ROT");
  for (int i = 0; i < mtz.nreflections; ++i) {
    const auto& header = mtz.batches[static_cast<int>(batch[i]) - (batch[i] > 1000 ? 921 : 11)];
    REQUIRE((angle[i] >= header.phi_start() && angle[i] <= header.phi_end()));
  }
}

TEST_CASE("gemmi derives the same batch headers from the XDS file") {
  const UnmergedData data = planted_observations("P 1", {24, 29, 33, 82, 101, 97});
  const TemporaryFolder folder;
  write_text(folder / "x.HKL", bytes_of(xds_ascii(data, 0)));
  gemmi::XdsAscii xds = gemmi::read_xds_ascii(folder / "x.HKL");
  CHECK(xds.data.size() == data.observations.size());
  const gemmi::Mtz theirs = gemmi::xds_to_mtz(xds), ours = read_with_gemmi(unmerged_mtz(data));
  CHECK(theirs.batches[7].number == ours.batches[7].number);
  for (const int place : {0, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 21, 36, 37, 40, 47, 83, 84, 85, 86, 111, 114, 116}) {
    CAPTURE(place);
    CHECK(theirs.batches[7].floats[place] == Approx(ours.batches[7].floats[place]).margin(1e-4));
  }
}

TEST_CASE("Unmerged files read back as they were written") {
  UnmergedData data = planted_observations("R 3:H", {34, 34, 39, 90, 90, 120}, 2);
  const TemporaryFolder folder;
  write_text(folder / "both.mtz", bytes_of(unmerged_mtz(data)));
  for (const int sweep : {0, 1}) write_text(folder / std::to_string(sweep), bytes_of(xds_ascii(data, sweep)));
  const bool from_mtz = GENERATE(true, false);
  UnmergedFiles read =
      read_unmerged_files(from_mtz ? std::vector{folder / "both.mtz"} : std::vector{folder / "0", folder / "1"});
  CHECK(read.warnings.empty());
  CHECK(read.data.space_group == "R 3:H");
  REQUIRE(read.data.sweeps.size() == 2);
  for (const int i : {0, 1}) {
    const Experiment& sweep = read.data.sweeps[i];
    CHECK(sweep.scan.frame_count == 80);
    CHECK(sweep.scan.start == Approx(data.sweeps[i].scan.start));
    REQUIRE(sweep.crystal);
    CHECK(orientation_error(sweep, data.sweeps[i]) < 1e-4);
    if (!from_mtz) CHECK(sweep.beam_centre().y == Approx(data.sweeps[i].beam_centre().y).margin(0.01));
  }
  sort_by_passage(data.observations);
  sort_by_passage(read.data.observations);
  REQUIRE(read.data.observations.size() == data.observations.size());
  for (std::size_t i = 0; i < data.observations.size(); ++i) {
    const Observation &got = read.data.observations[i], &wanted = data.observations[i];
    REQUIRE(got.hkl == wanted.hkl);
    REQUIRE(got.intensity == Approx(wanted.intensity).epsilon(from_mtz ? 0 : 1e-4));
    REQUIRE(length({got.x - wanted.x, got.y - wanted.y, 10 * (got.z - wanted.z)}) < 0.1);
  }
}

TEST_CASE("An orientation that does not fit the indices is ignored, with a warning") {
  UnmergedData data = planted_observations("P 1", {24, 29, 33, 82, 101, 97});
  for (Observation& seen : data.observations) seen.hkl = {seen.hkl[1], seen.hkl[2], seen.hkl[0]};
  const TemporaryFolder folder;
  write_text(folder / "x.mtz", bytes_of(unmerged_mtz(data)));
  const UnmergedFiles read = read_unmerged_files({folder / "x.mtz"});
  CHECK(!read.data.sweeps[0].crystal);
  CHECK(read.warnings.size() == 1);
}

TEST_CASE("An orientation that is of other axes, or is missing, is found from the angles") {
  const UnmergedData planted = planted_observations();
  UnmergedData data = planted;
  std::optional<Crystal>& crystal = data.sweeps[0].crystal;
  crystal = crystal->reindexed(Mat3::from_rows({0, -1, 0}, {-1, 0, 0}, {0, 0, -1}));
  if (GENERATE(true, false)) crystal.reset();
  const TemporaryFolder folder;
  write_text(folder / "x.mtz", bytes_of(unmerged_mtz(data)));
  const UnmergedFiles read = read_unmerged_files({folder / "x.mtz"});
  REQUIRE(read.data.sweeps[0].crystal);
  CHECK(orientation_error(read.data.sweeps[0], planted.sweeps[0]) < 1e-3);
}

TEST_CASE("M/ISYM is understood where the header's operators were put in another order") {
  UnmergedData data = planted_observations("P 21 21 21", {28, 31, 38, 90, 90, 90});
  std::string bytes = bytes_of(unmerged_mtz(data));
  char* operators = &bytes[bytes.rfind("SYMM X,Y,Z")];
  std::swap_ranges(operators + 80, operators + 160, operators + 160);
  const TemporaryFolder folder;
  write_text(folder / "x.mtz", bytes);
  UnmergedData read = read_unmerged_files({folder / "x.mtz"}).data;
  const gemmi::GroupOps group = gemmi::get_spacegroup_by_name(data.space_group).operations();
  std::erase_if(data.observations, [&](const Observation& seen) { return group.is_systematically_absent(seen.hkl); });
  sort_by_passage(data.observations);
  sort_by_passage(read.observations);
  CHECK(std::ranges::equal(read.observations, data.observations, {}, &Observation::hkl, &Observation::hkl));
}

TEST_CASE("The XDS file is in the setting that its number stands for") {
  using Setting = std::tuple<std::string, Cell, std::string>;
  const auto [name, cell, standard] = GENERATE(Setting{"I 1 2 1", {30, 25, 36, 90, 97, 90}, "C 1 2 1"},
                                               Setting{"P 21 2 21", {24, 29, 33, 90, 90, 90}, "P 21 21 2"},
                                               Setting{"R 3:R", {25, 25, 25, 80, 80, 80}, "R 3:H"});
  const UnmergedData data = planted_observations(name, cell);
  const TemporaryFolder folder;
  write_text(folder / "x.HKL", bytes_of(xds_ascii(data, 0)));
  const UnmergedFiles read = read_unmerged_files({folder / "x.HKL"});
  CHECK(read.data.space_group == standard);
  CHECK(read.warnings.empty());
  REQUIRE(read.data.observations.size() == data.observations.size());
  const gemmi::GroupOps group = gemmi::get_spacegroup_by_name(standard).operations();
  CHECK(gemmi::UnitCell(read.data.cell.parameters()).is_compatible_with_groupops(group));
  for (const Observation& seen : read.data.observations)
    REQUIRE((!group.is_systematically_absent(seen.hkl) || seen.intensity < 25));
}

TEST_CASE("An unmerged MTZ has the wavelength and the batches of its own observations") {
  UnmergedData data = planted_observations("P 1", {24, 29, 33, 82, 101, 97}, 2);
  data.sweeps[0].beam.wavelength = 0.9;
  std::erase_if(data.observations, [](const Observation& seen) { return seen.sweep == 0; });
  gemmi::Mtz mtz = read_with_gemmi(unmerged_mtz(data));
  CHECK(mtz.last_dataset().wavelength == Approx(0.98));
  CHECK(mtz.batches.size() == 80);
}

TEST_CASE("The mmCIF file names hexagonal axes as the PDB does") {
  const Reduction reduction{.merged = {{34, 34, 39, 90, 90, 120}, "R 3 2:H", 1}};
  CHECK(mmcif(reduction).head.find("'H 3 2'") != std::string::npos);
}

TEST_CASE("The SHELX file keeps to its columns, whatever the values") {
  UnmergedData data{.observations = {{.hkl = {-999, 0, 12}, .intensity = 4e9, .sigma = 4e7},
                                     {.hkl = {1, 2, 3}, .intensity = 9e9, .sigma = 1, .flags = Observation::rejected},
                                     {.hkl = {1, -2, 3}, .intensity = -2e4, .sigma = 3, .sweep = 1}}};
  CHECK(bytes_of(content_of(plan_shelx_hkl(data))) ==
        "-999   0  1299999.00  999.99   1\n"
        "   1  -2   3   -0.50    0.01   2\n"
        "   0   0   0    0.00    0.00   0\n");
  data.observations[2].intensity = -4e9;
  CHECK(bytes_of(content_of(plan_shelx_hkl(data))).substr(33, 33) == "   1  -2   3-9999.90    0.01   2\n");
  data.observations[0].hkl[0] = -1000;
  CHECK_THROWS_AS(plan_shelx_hkl(data), UsageError);
}

TEST_CASE("gemmi reads both blocks of the mmCIF file") {
  const Reduction reduction = planted_reduction();
  const std::string text = bytes_of(mmcif(reduction));
  std::vector<gemmi::ReflnBlock> blocks =
      gemmi::as_refln_blocks(gemmi::read_cif_from_memory(text.data(), text.size(), "cif").blocks);
  REQUIRE(blocks.size() == 2);
  CHECK(blocks[0].spacegroup->xhm() == "P 43 21 2");
  CHECK(blocks[0].wavelength == Approx(0.98));
  CHECK(std::stod(*blocks[0].block.find_value("_reflns.pdbx_Rrim_I_all")) ==
        Approx(reduction.statistics.overall.r_meas).margin(1e-4));
  const std::vector<double> merged = blocks[0].make_vector<double>("intensity_meas", NAN);
  REQUIRE(merged.size() == reduction.merged.reflections.size());
  CHECK(merged[40] == Approx(reduction.merged.reflections[40].intensity.value).epsilon(1e-5));
  CHECK(std::ssize(blocks[1].make_miller_vector()) == reduction.statistics.overall.observations);
}
