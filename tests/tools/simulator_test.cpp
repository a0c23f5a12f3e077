#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <map>
#include <numeric>

#include "common/codec/codec.h"
#include "common/errors.h"
#include "common/model/diffraction.h"
#include "common/parallel.h"
#include "pipeline/merged_file.h"
#include "pipeline/sweep/sweep_job.h"
#include "reader/data_set.h"
#include "simulator/frame_renderer.h"
#include "simulator/image_writer.h"
#include "simulator/photon_tracer.h"
#include "simulator/simulate.h"
#include "tests/support/support.h"
#include "tools/regression/agreement.h"
#include "tools/regression/benchmark.h"

using namespace friedel;
using namespace friedel::simulator;
using namespace friedel::test;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

Case brief_case() {
  Case settings = tiny_case();
  settings.frames = 6;
  return settings;
}

std::vector<std::int32_t> counts_of(const Sweep& sweep, int frame) {
  std::vector<std::byte> stored(8 << 20);
  const StoredFrame found = sweep.frames->read(frame, stored);
  const auto decode = [&]<class Pixel>(Pixel) {
    std::vector<Pixel> pixels(sweep.experiment.detector.pixel_count());
    decode_frame(found.encoding, std::span(stored).first(found.size), sizeof(Pixel),
                 std::as_writable_bytes(std::span(pixels)));
    return std::vector<std::int32_t>(pixels.begin(), pixels.end());
  };
  return bytes_per_pixel(sweep.frames->pixel_type()) == 2 ? decode(std::uint16_t{}) : decode(std::int32_t{});
}

}  // namespace

TEST_CASE("The background's counts follow Poisson's law, far into the tail") {
  const double mean = GENERATE(0.03, 0.7, 9.0, 400.0);
  std::vector<std::int32_t> counts(2'000'003);
  PoissonField(counts.size(), [&](std::size_t) { return mean; }).draw(Random(1), 1 << 20, std::span(counts));
  std::vector<double> histogram(1000);
  double neighbours = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    ++histogram[counts[i]];
    if (i > 0) neighbours += (counts[i] - mean) * (counts[i - 1] - mean);
  }
  const auto total = static_cast<double>(counts.size());
  const double drawn_mean = std::accumulate(counts.begin(), counts.end(), 0.0) / total;
  CHECK(drawn_mean == Approx(mean).margin(0.002 * mean + 4 * std::sqrt(mean / total)));
  CHECK(std::fabs(neighbours / total / mean) < 0.005);
  for (int count = 0; count < 1000; ++count) {
    const double expected = total * std::exp(count * std::log(drawn_mean) - drawn_mean - std::lgamma(count + 1));
    REQUIRE(histogram[count] == Approx(expected).margin(4.5 * std::sqrt(expected) + 2));
  }
}

TEST_CASE("Photons arrive where, when and as often as the experiment's model predicts") {
  Case settings = tiny_case();
  settings.width = 0.02;
  settings.frames = 500;
  settings.crystal_mm = 0.1;  // Whole pixels would shift a narrower spot's mean
  const Instrument instrument = build_instrument(settings);
  const Experiment& experiment = instrument.experiment;
  const Structure structure(settings, 1 / instrument.reach);
  const PhotonTracer tracer(settings, instrument);
  CHECK(1 / instrument.reach == Approx(experiment.finest_resolution()));
  int checked = 0;
  for (Passage passage : find_passages(settings, instrument, structure)) {
    const Vec3 ray = unit(experiment.beam.s0() + passage.reciprocal);
    const double steepness = std::fabs(zeta(ray, experiment.beam.direction, experiment.goniometer.rotation_axis()));
    const auto hit = experiment.detector.hit(ray);
    if (!hit || std::fabs(hit->pixel.x - 192) > 180 || std::fabs(hit->pixel.y - 192) > 180) continue;
    if (steepness < 0.5 || std::fabs(passage.z - 250) > 150 || length(passage.reciprocal) < 0.2 || ++checked > 8)
      continue;
    passage.photons = 40000;
    std::vector<Photon> photons;
    tracer.trace(passage, photons);
    const auto count = static_cast<double>(photons.size());
    Vec3 mean;
    double variance = 0;
    for (const Photon& photon : photons) {
      const std::uint32_t row = photon.pixel / 384;
      mean += Vec3{photon.pixel % 384 + 0.5, row + 0.5, photon.frame + 0.5} / count;
      variance += math::square(photon.frame + 0.5 - passage.z) / count;
    }
    CHECK(count / 40000 == Approx(experiment.detector.sensor.efficiency(-ray.z)).margin(0.01));
    CHECK(dipole_share(ray) == Approx(experiment.beam.polarisation_factor(ray)));
    CHECK(mean.x == Approx(hit->pixel.x).margin(0.04));
    CHECK(mean.y == Approx(hit->pixel.y).margin(0.04));
    CHECK(mean.z == Approx(passage.z).margin(0.15));
    CHECK(std::sqrt(variance) * settings.width * steepness == Approx(settings.mosaicity).epsilon(0.06));
  }
  CHECK(checked >= 8);
}

TEST_CASE("True intensities have their space group's symmetry and Wilson's distribution") {
  const Case settings{.space_group = "P 61 2 2", .cell = {70, 70, 90, 90, 90, 120}, .wilson_b = 0};
  const Structure structure(settings, 2.5);
  CHECK(structure.intensity({3, 1, 7}) == Approx(structure.intensity({-1, 4, 7})));
  CHECK(structure.intensity({3, 1, 7}) == Approx(structure.intensity({1, 3, -7})));
  CHECK(structure.intensity({3, 1, 7}) != Approx(structure.intensity({-3, -1, -7})));
  CHECK(structure.intensity({0, 0, 7}) < 1e-12);
  std::array<Vec3, 2> moments;
  for (const MergedReflection& each : structure.truth().reflections) {
    if (length(settings.cell.reciprocal_basis() * to_vec3(each.hkl)) < 1 / 2.9) continue;
    moments[each.centric ? 1 : 0] += Vec3{1, each.intensity.value, math::square(each.intensity.value)};
  }
  CHECK(moments[0].z * moments[0].x / math::square(moments[0].y) == Approx(2).margin(0.15));
  CHECK(moments[1].z * moments[1].x / math::square(moments[1].y) == Approx(3).margin(0.6));
}

TEST_CASE("Both formats hold the same pixels, and their headers the case's geometry") {
  Case settings = brief_case();
  settings.detector = "PILATUS 300K";
  settings.header_beam_error = {3, -2};
  settings.start = -12;
  const TemporaryFolder folder;
  const Simulation truth = simulate(settings, folder / "cbf");
  settings.format = "nxmx";
  const Sweep cbf = open_data_set({truth.images}).sweeps.at(0);
  const Sweep nxmx = open_data_set({simulate(settings, folder / "nxmx").images}).sweeps.at(0);
  for (const Sweep* sweep : {&cbf, &nxmx}) {
    const Experiment& read = sweep->experiment;
    CHECK(read.beam_centre().x == Approx(truth.experiment.beam_centre().x + 3));
    CHECK(read.beam_centre().y == Approx(truth.experiment.beam_centre().y - 2));
    CHECK(read.distance() == Approx(settings.distance));
    Scan planted = truth.experiment.scan;
    planted.exposure = read.scan.exposure;
    CHECK((read.scan == planted && planted.exposure > 0));
    CHECK(read.goniometer.rotation_axis().x == Approx(1));
    CHECK(read.detector.sensor.attenuation == Approx(truth.experiment.detector.sensor.attenuation).epsilon(0.02));
  }
  std::vector<std::int32_t> counts = counts_of(cbf, 5);
  CHECK(std::ranges::count(counts, -1) == 2 * 17 * 487);
  std::ranges::replace(counts, -1, 65535);
  CHECK(counts == counts_of(nxmx, 5));
}

TEST_CASE("A simulation's files depend on its case alone") {
  const TemporaryFolder folder;
  Case settings = brief_case();
  const auto data = [&] { return read_text(simulate(settings, folder / "x").images + "/sweep_data_000001.h5"); };
  const std::string first = data();
  const int threads = thread_count();
  limit_threads(1);
  CHECK((data() == first));
  limit_threads(threads);
  settings.seed = 2;
  CHECK((data() != first));
}

TEST_CASE("Blank frames keep their background, and counts stop just above the overload") {
  Case settings = brief_case();
  settings.blank = {2, 4};
  settings.overload = 100;
  settings.hot_pixels = 0;
  const TemporaryFolder folder;
  const Sweep sweep = open_data_set({simulate(settings, folder / "x").images}).sweeps.at(0);
  CHECK(sweep.experiment.detector.trusted_max == 100);
  for (int frame = 1; frame < 5; ++frame) {
    const int highest = std::ranges::max(counts_of(sweep, frame));
    CHECK((frame == 2 || frame == 3 ? highest > 2 && highest < 12 : highest == 101));
  }
}

TEST_CASE("Zingers on spots do not reach the merged intensities, where equivalents can outvote them") {
  Case settings = tiny_case();
  settings.format = "cbf";
  const TemporaryFolder folder;
  const Simulation simulation = simulate(settings, folder / "x");
  const auto reduce = [&] {
    StageClock clock;
    return process_sweeps(open_data_set({simulation.images}), {}, Resources({.device = DeviceChoice::cpu}), clock)
        .reduction;
  };
  const Reduction clean = reduce();
  const Instrument instrument = build_instrument(settings);
  const Sweep sweep = open_data_set({simulation.images}).sweeps.at(0);
  std::map<int, Observations> equivalents;  // In 4/mmm
  for (const Observation& spot : clean.unmerged.observations) {
    const auto [h, k, l] = spot.hkl;
    equivalents[1000000 * std::abs(l) + 1000 * std::abs(h * k) + std::abs(h) + std::abs(k)].push_back(spot);
  }
  int struck = 0;
  for (int frame = 0; frame < settings.frames; ++frame) {
    std::vector<std::int32_t> counts = counts_of(sweep, frame);
    for (const auto& [key, spots] : equivalents) {
      const Observation& spot = spots[0];
      if (spots.size() < 4 || hash64(key) % 8 != 0 || static_cast<int>(spot.z) != frame) continue;
      counts.at(static_cast<int>(spot.y) * 384 + static_cast<int>(spot.x)) += 5000;
      ++struck;
    }
    make_cbf_writer(settings, instrument, simulation.images)
        ->write(frame, encode_frame(Encoding::byte_offset, std::as_bytes(std::span(counts)), 4));
  }
  const auto r = [&](const Reduction& of) { return compare_with_truth(of.merged, simulation.truth, 2.2).r; };
  CHECK(struck > 100);
  CHECK(r(reduce()) < 1.3 * r(clean));
}

TEST_CASE("A simulation replaces or reuses an earlier one, but never other images") {
  const TemporaryFolder folder;
  Case settings = brief_case();
  settings.format = "cbf";
  int written = 0;
  simulate(settings, folder / "x");
  settings.frames = 2;
  for (int round = 0; round < 2; ++round)
    simulate_once(settings, folder / "x", [&](const std::string&, int, int) { ++written; });
  CHECK(written == 2);
  CHECK(std::distance(fs::directory_iterator(folder / "x/images"), {}) == 2);
  CHECK(read_case_file(folder / "x/simulation.json") == settings);

  CHECK_THROWS(simulate(brief_case(), folder / "x", [](const std::string&, int, int) { throw UsageError("stop"); }));
  CHECK(read_case_file(folder / "x/simulation.json") == settings);
  CHECK(std::distance(fs::directory_iterator(folder / "x"), {}) == 3);

  write_text(folder / "x/images/mine_001.cbf", "measured");
  CHECK_THROWS_WITH(simulate(settings, folder / "x"), ContainsSubstring("did not simulate"));
  CHECK(read_text(folder / "x/images/mine_001.cbf") == "measured");
}

TEST_CASE("A case is read from JSON or from options, and a wrong one says what is allowed") {
  Case settings = parse_case("\xEF\xBB\xBF{\"twin_law\": [[0,1,0],[1,0,0],[0,0,-1]], \"frames\": 9}\r\n");
  CHECK(settings.twin_law == Mat3::from_rows({0, 1, 0}, {1, 0, 0}, {0, 0, -1}));
  set_case_value(settings, "cell", "10 11 12 90 90 90");
  set_case_value(settings, "space_group", "19");
  set_case_value(settings, "shadow", "true");
  CHECK((settings.cell.b == 11 && settings.space_group == "19" && settings.shadow && settings.frames == 9));
  CHECK(parse_case(case_json(settings)) == settings);

  CHECK_THROWS_WITH(parse_case("{\"frame\": 9}"), ContainsSubstring("'frame' is not a key"));
  CHECK_THROWS_WITH(parse_case("{\"frames\": 0}"), ContainsSubstring("from 1 to 99999"));
  CHECK_THROWS_WITH(parse_case("{\"frames\": 2.5}"), ContainsSubstring("whole"));
  CHECK_THROWS_WITH(parse_case("{\"axis\": [1, 0]}"), ContainsSubstring("3 numbers"));
  CHECK_THROWS_WITH(validate({.space_group = "P 6"}), ContainsSubstring("not possible in P 6"));
  CHECK_THROWS_WITH(build_instrument({.detector = "EIGER 3"}), ContainsSubstring("EIGER2 16M"));
  CHECK_THROWS_WITH(Structure({.cell = {900, 900, 900, 90, 90, 90}}, 1), ContainsSubstring("the limit is"));
}

TEST_CASE("The benchmark has 0.2 counts of background in a pixel, and 9 GB") {
  Case settings = benchmark_case();
  const Slab full = build_instrument(settings).slab;
  CHECK((full.width == 4148 && full.height == 4362));
  // The same face in a sixteenth of the pixels, each with the same mean.
  settings.detector = "1037x1090";
  settings.pixel_mm = 0.3;
  settings.hot_pixels = 0;
  Instrument instrument = build_instrument(settings);
  instrument.slab.thickness = full.thickness;
  Buffer pixels;
  const std::vector<std::byte> stored = FrameRenderer(settings, instrument).render(0, {}, pixels);
  const auto counts = pixels.as<std::uint16_t>();
  CHECK(std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size()) >= 0.2);
  constexpr double outside_gaps = 0.93;
  CHECK(outside_gaps * 16 * static_cast<double>(stored.size()) * settings.frames >= 9e9);
}

TEST_CASE("The comparison with the truth finds the axes, and sees a wrong hand or lattice") {
  Case settings = brief_case();
  settings.space_group = "P 41";
  const TemporaryFolder folder;
  const MergedData truth = simulate(settings, folder / "x").truth;
  MergedData data = read_merged_data(folder / "x/truth.mtz");
  for (MergedReflection& each : data.reflections) each.hkl = {each.hkl[1], each.hkl[0], -each.hkl[2]};
  data.space_group = "P 43";
  const Agreement agreement = compare_with_truth(data, truth, 2.5);
  CHECK(agreement.same_space_group);
  CHECK(agreement.completeness == 1);
  CHECK(agreement.r < 1e-6);
  CHECK(agreement.cc_anomalous == Approx(1));

  for (MergedReflection& each : data.reflections) std::swap(each.intensity_plus, each.intensity_minus);
  CHECK(compare_with_truth(data, truth, 2.5).cc_anomalous == Approx(-1));
  data.cell.c *= 2;
  CHECK(!compare_with_truth(data, truth, 2.5).same_lattice);
}
