#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <set>

#include "common/math/random.h"
#include "common/md5.h"
#include "image_analysis/azimuthal/azimuthal_integrator.h"
#include "image_analysis/azimuthal/profile.h"
#include "tests/frames/frames.h"
#include "tests/support/support.h"

using namespace friedel;
using Catch::Approx;

namespace {

// 2θ reaches 30° to 40°, and the beam meets the inside of a pixel.
Experiment close_experiment(int width, int height, int frames) {
  Experiment experiment = test::plain_experiment(width, height, frames);
  experiment.set_distance(0.1 * width);
  experiment.set_beam_centre({0.45 * width + 0.3, 0.55 * height + 0.4});
  return experiment;
}

BinTable table_of(const Experiment& experiment, BinLayout layout, const PixelCorrections& corrections = {}) {
  const PixelMask mask(experiment.detector.pixel_count());
  if (layout.range.width() == 0) layout.range = covered_range(experiment, mask, layout).value();
  return {experiment, mask, layout, corrections};
}

DecodeInput one_frame(const Detector& detector, PixelType type, const std::vector<std::int64_t>& values) {
  const auto frames = std::make_shared<test::MemoryFrames>(type);
  frames->add(Encoding::raw, values);
  return {frames, detector, MaskTable(PixelMask(values.size()).words())};
}

std::vector<BinSums> sums_of(const Backend& backend, const DecodeInput& input, int frames, const BinTable& table,
                             AzimuthalPasses passes = {}) {
  const auto decoder = make_frame_decoder(backend, input);
  const auto engine = make_azimuthal_integrator(backend, table, passes);
  engine->integrate(decoder->decode(0, frames));
  const auto sums = engine->sums();
  return {sums.begin(), sums.end()};
}

std::vector<BinIntensity> profile_of(const DecodeInput& input, const BinTable& table, BinErrors model,
                                     double clip_sigmas = 0, const Backend& backend = Backend::cpu()) {
  std::vector<BinIntensity> profile;
  for (const BinSums& sums : sums_of(backend, input, 1, table, {model == BinErrors::azimuthal, clip_sigmas})) {
    profile.push_back(intensity_of(values_of(sums, table.totals.values()[profile.size()], table.scales), model));
  }
  return profile;
}

// Rings, with a gap, empty pixels, spots, counts above 16 bits and overloads.
DecodeInput eventful_frames(const Experiment& experiment) {
  return test::poisson_frames(experiment, [](int x, int y, int frame) {
    const int event = (x * 131 + y * 71 + frame * 13) % 997;
    return x == 20      ? -1
           : event == 0 ? 2e6
           : event == 1 ? 3e5
           : event == 2 ? 900
                        : 0.3 + (x * x + y * y) / 300 % 7 * frame;
  });
}

void check_no_overflow(const Backend& backend, Splitting splitting) {
  Experiment experiment = close_experiment(2048, splitting == Splitting::none ? 2048 : 128, 1);
  experiment.detector.trusted_max = 0x1p32;
  const std::size_t pixels = experiment.detector.pixel_count();
  const auto most = static_cast<double>(PixelRules::most_counts);
  const BinTable table = table_of(experiment, {.rings = 1, .range = {0, 90}, .splitting = splitting},
                                  {.solid_angle = false, .dark = std::vector<float>(pixels, -0x1p24F)});
  const auto bin_of = [&](const std::vector<std::int64_t>& values, BinErrors model) {
    return profile_of(one_frame(experiment.detector, PixelType::uint32, values), table, model, 0, backend)[0];
  };
  const double root = std::sqrt(static_cast<double>(pixels));
  std::vector<std::int64_t> values(pixels, PixelRules::most_counts);
  const BinIntensity full = bin_of(values, BinErrors::poisson);
  CHECK(full.intensity == Approx(most + 0x1p24).epsilon(1e-12));
  CHECK(full.error == Approx(std::sqrt(most) / root).epsilon(1e-12));
  for (std::size_t i = 0; i < pixels; i += 2) values[i] = 0;
  CHECK(bin_of(values, BinErrors::azimuthal).error == Approx(most / 2 / root).epsilon(1e-12));
  std::ranges::fill(values, 0xFFFFFFFF);
  CHECK(bin_of(values, BinErrors::poisson).pixels == 0);
  values[5] = 7;
  CHECK(bin_of(values, BinErrors::poisson).intensity == 7 + 0x1p24);
}

}  // namespace

TEST_CASE("Azimuthal integration agrees with a plain calculation, for all corrections and both kinds of error") {
  const int width = 120, height = 90, rings = 20, sectors = 5;
  const Experiment experiment = close_experiment(width, height, 1);
  const DecodeInput input = test::poisson_frames(experiment, [](int x, int y, int) {
    return x == 20 ? -1 : x == y ? 2e6 : x == 2 * y ? 9e4 : y < 30 ? 0.5 : 200;
  });
  const auto decoder = make_frame_decoder(Backend::cpu(), input);
  const std::vector<std::int64_t> counts = test::counts_of(Backend::cpu(), decoder->decode(0, 1));
  PixelCorrections corrections{.polarisation = 0.9};
  Random random(4);
  for (int i = 0; i < width * height; ++i) {
    corrections.flat.push_back(i % 50 == 0 ? NAN : static_cast<float>(random.uniform(0.8, 1.2)));
    corrections.dark.push_back(static_cast<float>(random.uniform(0, 3)));
  }
  struct Pixel {
    double signal, variance, norm;
  };
  std::vector<std::vector<Pixel>> bins(rings * sectors);
  const PixelPosition centre = experiment.beam_centre();
  for (int i = 0; i < width * height; ++i) {
    const int row = i / width;
    const double x = i % width + 0.5 - centre.x, y = centre.y - (row + 0.5), chi = std::atan2(y, x);
    const double two_theta = std::atan2(std::hypot(x, y), width), cosine = std::cos(two_theta);
    const double ring = (4 * math::pi * std::sin(two_theta / 2) - 0.5) / 2.5 * rings;
    if (counts[i] < 0 || i % 50 == 0 || ring < 0 || ring >= rings) continue;
    const double polarisation = (1 + cosine * cosine - 0.9 * std::cos(2 * chi) * (1 - cosine * cosine)) / 2;
    const auto raw = static_cast<double>(counts[i]);
    bins[static_cast<int>((chi / math::pi + 1) / 2 * sectors) * rings + static_cast<int>(ring)].push_back(
        {raw - corrections.dark[i], std::max(raw, 1.0) + corrections.dark[i],
         corrections.flat[i] * std::pow(cosine, 3) * polarisation});
  }
  const BinTable table = table_of(experiment, {radial_unit("Q_a^-1"), rings, sectors, {0.5, 3}}, corrections);
  const auto poisson = profile_of(input, table, BinErrors::poisson);
  const auto azimuthal = profile_of(input, table, BinErrors::azimuthal);
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    double signal = 0, variance = 0, norm = 1e-300, spread = 0;
    for (const Pixel& pixel : bins[bin]) signal += pixel.signal, variance += pixel.variance, norm += pixel.norm;
    for (const Pixel& pixel : bins[bin]) spread += std::pow(pixel.signal - pixel.norm * signal / norm, 2);
    CHECK(poisson[bin].pixels == bins[bin].size());
    CHECK(poisson[bin].intensity == Approx(signal / norm).epsilon(1e-6));
    CHECK(poisson[bin].error == Approx(std::sqrt(variance) / norm).epsilon(1e-6));
    CHECK(azimuthal[bin].error == Approx(std::sqrt(spread) / norm).epsilon(1e-5).margin(1e-3));
  }
}

TEST_CASE("Split pixels are shared out whole, and give a bin the area that it has on the detector") {
  const Splitting splitting = GENERATE(Splitting::box, Splitting::full);
  const Interval azimuth = GENERATE(Interval{-180, 180}, Interval{100, 460});
  const int sectors = GENERATE(1, 12);
  const Experiment experiment = close_experiment(100, 80, 1);
  const DecodeInput input = one_frame(experiment.detector, PixelType::uint16, std::vector<std::int64_t>(8000, 50));
  const BinTable table = table_of(experiment, {radial_units[0], 100, sectors, {0, 50}, azimuth, splitting}, {false});
  const auto profile = profile_of(input, table, BinErrors::poisson);
  double pixels = 0;
  for (const BinIntensity& bin : profile) pixels += bin.pixels;
  CHECK(pixels == Approx(8000).epsilon(1e-6));
  const auto radius = [](int ring) { return 100 * std::tan(math::radians(ring / 2.0)); };
  for (int sector = 0; sector < sectors; ++sector) {
    for (int ring = 15; ring < 35; ++ring) {
      const double area = math::pi * (std::pow(radius(ring + 1), 2) - std::pow(radius(ring), 2)) / sectors;
      CHECK(profile[sector * 100 + ring].pixels == Approx(area).epsilon(splitting == Splitting::full ? 0.005 : 0.15));
      CHECK(profile[sector * 100 + ring].intensity == Approx(50).epsilon(1e-6));
    }
  }
}

TEST_CASE("Sigma clipping takes spots out of a ring, and leaves even pixels alone") {
  const Experiment experiment = close_experiment(200, 200, 1);
  const BinTable table = table_of(experiment, {.rings = 5, .range = {5, 20}}, {.solid_angle = false});
  const DecodeInput spotty = test::poisson_frames(
      experiment, [](int x, int y, int) { return (x * 7 + y * 13) % 211 == 0 ? (x % 2 == 0 ? 1e5 : 400) : 100; });
  const auto plain = profile_of(spotty, table, BinErrors::poisson);
  const auto clipped = profile_of(spotty, table, BinErrors::azimuthal, 4);
  const DecodeInput even = one_frame(experiment.detector, PixelType::uint16, std::vector<std::int64_t>(40000, 3));
  const auto untouched = profile_of(even, table, BinErrors::poisson, 4);
  for (int bin = 0; bin < 5; ++bin) {
    CHECK(plain[bin].intensity > 150);
    CHECK(clipped[bin].intensity == Approx(100).margin(1));
    CHECK(clipped[bin].error == Approx(10 / std::sqrt(clipped[bin].pixels)).epsilon(0.07));
    CHECK(clipped[bin].pixels == Approx(plain[bin].pixels).epsilon(0.01));
    CHECK(untouched[bin].pixels == plain[bin].pixels);
  }
}

TEST_CASE("The sum of sparse frames has the error of their summed image") {
  const Experiment experiment = close_experiment(100, 100, 40);
  const BinTable table = table_of(experiment, {.rings = 1}, {.solid_angle = false});
  const auto sums =
      sums_of(Backend::cpu(), test::poisson_frames(experiment, [](int, int, int) { return 0.025; }), 40, table);
  FrameTotal total(1);
  for (const BinSums& frame : sums) total.add({&frame, 1});
  const BinIntensity sum = intensity_of(total.values(table, 0), BinErrors::poisson, 40);
  CHECK(sum.pixels == 10000);
  CHECK(sum.intensity == Approx(1).margin(0.04));
  CHECK(sum.error == Approx(std::sqrt(1 + std::exp(-1)) / 100).epsilon(0.02));
}

TEST_CASE("No azimuthal sum overflows with the largest counts, or saturated 32-bit pixels, all in one bin") {
  check_no_overflow(Backend::cpu(), GENERATE(Splitting::none, Splitting::full));
}

TEST_CASE("No azimuthal sum overflows on the GPU", "[gpu]") {
  check_no_overflow(test::gpu_or_skip(), GENERATE(Splitting::none, Splitting::full));
}

TEST_CASE("The table holds 65,535 bins, and refuses more") {
  const Experiment experiment = close_experiment(40, 40, 1);
  const BinTable table = table_of(experiment, {.rings = 65535});
  const DecodeInput input = one_frame(experiment.detector, PixelType::uint8, std::vector<std::int64_t>(1600, 9));
  CHECK(profile_of(input, table, BinErrors::poisson).back().pixels == 1);
  CHECK_THROWS_AS(table_of(experiment, {.rings = 256, .sectors = 256}), UsageError);
}

TEST_CASE("The GPU's azimuthal sums are the CPU's, in shared and in global memory", "[gpu]") {
  const Backend gpu = test::gpu_or_skip();
  const Experiment experiment = close_experiment(411, 333, 3);
  const DecodeInput input = eventful_frames(experiment);
  const std::vector<float> dark(experiment.detector.pixel_count(), 0.3F);
  const BinTable table = table_of(
      experiment, {.rings = 300, .sectors = GENERATE(1, 36), .splitting = GENERATE(Splitting::none, Splitting::full)},
      {.polarisation = 0.95, .dark = dark, .zero_code = GENERATE(0, 2)});
  for (const AzimuthalPasses passes : {AzimuthalPasses{}, {true, 0}, {false, 3}, {true, 5}}) {
    CHECK((sums_of(gpu, input, 3, table, passes) == sums_of(Backend::cpu(), input, 3, table, passes)));
  }
}

TEST_CASE("1,000 azimuthal integrations on the GPU give one md5, the CPU's", "[gpu]") {
  const Backend gpu = test::gpu_or_skip();
  const Experiment experiment = close_experiment(1030, 1065, 2);
  const DecodeInput input = eventful_frames(experiment);
  const bool plain = GENERATE(true, false);
  const BinTable table = table_of(experiment, {.splitting = plain ? Splitting::none : Splitting::box});
  const AzimuthalPasses passes{!plain, plain ? 0.0 : 4.0};
  const auto decoder = make_frame_decoder(gpu, input);
  const auto engine = make_azimuthal_integrator(gpu, table, passes);
  std::set<std::string> digests;
  for (int run = 0; run < 1000; ++run) {
    engine->integrate(decoder->decode(0, 2));
    digests.insert(md5_hex(std::as_bytes(engine->sums())));
  }
  const std::vector<BinSums> on_cpu = sums_of(Backend::cpu(), input, 2, table, passes);
  CHECK(digests == std::set{md5_hex(std::as_bytes(std::span(on_cpu)))});
}
