#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <array>
#include <cstring>
#include <tuple>

#include "common/math/random.h"
#include "integration/engine/bragg_integrator.h"
#include "integration/engine/vector_sums.h"
#include "integration/observations.h"
#include "integration/profile/profile_fit.h"
#include "tests/frames/frames.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/support.h"

using namespace friedel;
using Catch::Approx;

namespace {

constexpr int frames = 6;
constexpr LevelValues as_modelled{1, 1, 1, 1, 1, 1, 1, 1};

// A grid of tilted Gaussian reflections, drawn from points rather than from the engine's own pixel shares.
struct Field {
  Field(int side_length, int spacing, const std::function<double(int)>& photons_of)
      : side(side_length), signal(std::size_t{frames} * side * side) {
    Random random(7);
    for (int y = spacing; y <= side - spacing; y += spacing) {
      for (int x = spacing; x <= side - spacing; x += spacing) {
        const auto jittered = [&random](int value) { return static_cast<float>(value + random.uniform() - 0.5); };
        const Shoebox box{jittered(x), jittered(y), jittered(3), 0.6F, 0.5F,       0,
                          0.36F,       0.18F,       0.58F,       0,    frames - 1, {0, 0, side, side}};
        const double photons = photons_of(static_cast<int>(boxes.size()));
        boxes.push_back(box);
        for (int point = 0; point < points && photons > 0; ++point) {
          const double u = random.normal(), v = random.normal(), dz = 0.6 * random.normal();
          const auto frame = static_cast<int>(std::floor(box.z + dz));
          const auto column = static_cast<int>(box.x + 0.5 * dz + 0.6 * u),
                     row = static_cast<int>(box.y + 0.3 * u + 0.7 * v);
          if (frame >= 0 && frame < frames) signal[(frame * side + row) * side + column] += photons / points;
        }
      }
    }
  }
  // `background` is negative for a gap.
  DecodeInput images(const std::function<double(int, int)>& background) const {
    return test::poisson_frames(test::plain_experiment(side, side, frames), [&](int x, int y, int frame) {
      const double level = background(x, y);
      return level < 0 ? level : level + signal[(frame * side + y) * side + x];
    });
  }
  std::vector<ShoeboxSums> integrate(const DecodeInput& input, const AreaTable& areas = {},
                                     const Backend& backend = Backend::cpu(), int batch = 1,
                                     CodeScale scale = {}) const {
    const auto decoder = make_frame_decoder(backend, input);
    const auto integrator = make_bragg_integrator(backend, areas, scale);
    std::vector<ShoeboxSums> sums(boxes.size());
    for (int frame = 0; frame < frames; frame += batch) {
      const auto part = integrator->integrate(decoder->decode(frame, batch), boxes, splits);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += part[i];
    }
    return sums;
  }

  static constexpr int points = 1500;
  int side;
  std::vector<double> signal;
  std::vector<Shoebox> boxes;
  std::vector<SplitShape> splits;
};

Measurements fit_together(const Field& field, const DecodeInput& input) {
  ReflectionPlan plan(1);
  plan[0].boxes = join_arrays(std::vector<std::span<const Shoebox>>{field.boxes});
  for (int i = 0; i < std::ssize(field.boxes); ++i) plan[0].reflections.push_back({{i, 0, 0}, 1, 0.2F});
  plan[0].sums = join_arrays(std::vector<std::span<const ShoeboxSums>>{field.integrate(input)});
  return fit_reflections(plan, {.d_min = 2, .frame_count = frames, .is_sweep = false, .keeps_plain = true});
}

struct Agreement {
  double mean = 0, rms = 0;  // In sigmas
};

Agreement agreement(const std::vector<ShoeboxSums>& sums, double photons, std::size_t step = 1, CodeScale scale = {}) {
  double total = 0, squares = 0, count = 0;
  for (std::size_t i = 0; i < sums.size(); i += step, ++count) {
    const FittedIntensity fit = fit_profile(LevelData(sums[i], scale), as_modelled);
    const double z = (fit.photons - photons) / std::sqrt(fit.background_variance + fit.variance_per_photon * photons);
    total += z;
    squares += z * z;
  }
  return {total / count, std::sqrt(squares / count)};
}

double ring(int x, int y) { return 1 + 6 * std::exp(-math::square((x + y / 3) % 17 - 8) / 2.0); }

AreaTable ring_areas(int side) {
  std::vector<std::uint16_t> areas(static_cast<std::size_t>(side) * side + FrameBatch::padding);
  for (int i = 0; i < side * side; ++i) areas[i] = static_cast<std::uint16_t>(256 * ring(i % side, i / side));
  return AreaTable(areas);
}

}  // namespace

TEST_CASE("Fitted intensities are unbiased and their sigmas honest, from absent to strong reflections") {
  const auto [photons, background] = GENERATE(table<double, double>({{0, 0.05}, {0, 5}, {8, 0.2}, {300, 1}}));
  const Field field(photons > 0 ? 320 : 700, 12, [&](int) { return photons; });
  const Agreement found = agreement(field.integrate(field.images([&](int, int) { return background; })), photons);
  CAPTURE(photons, background);
  CHECK(std::fabs(found.mean) < 3 / std::sqrt(field.boxes.size()));
  CHECK(found.rms == Approx(1).margin(0.1));
}

TEST_CASE("Spots that touch are parted without bias, and with honest sigmas") {
  const auto photons_of = [](int i) { return i % 2 == 0 ? 0 : 300; };
  const Field field(160, GENERATE(4, 6), photons_of);
  const Measurements measured = fit_together(field, field.images([](int, int) { return 1; }));
  REQUIRE(measured.observations.size() > 0.95 * field.boxes.size());
  std::array<Agreement, 2> found;
  const double half = measured.observations.size() / 2.0;
  for (const Observation& seen : measured.observations) {
    const double truth = photons_of(seen.hkl[0]);
    const double z =
        (seen.intensity - truth) / std::sqrt(seen.background_variance + seen.variance_per_intensity * truth);
    found[seen.hkl[0] % 2].mean += z / half;
    found[seen.hkl[0] % 2].rms += z * z / half;
  }
  for (const Agreement& of : found) {
    CHECK(std::fabs(of.mean) < 0.3);
    CHECK(std::sqrt(of.rms) == Approx(1).margin(0.15));
  }
}

TEST_CASE("A zinger under a peak is left out, and the plain sum, centroid and misfit are as measured") {
  Field field(240, 12, [](int) { return 400; });
  const auto is_struck = [](std::size_t i) { return i % 30 == 0; };
  for (std::size_t i = 0; i < field.boxes.size(); ++i) {
    Shoebox& box = field.boxes[i];
    if (is_struck(i))
      field.signal[(3 * field.side + static_cast<int>(box.y) + 1) * field.side + static_cast<int>(box.x) + 1] += 2000;
    box.x -= 0.1F;
  }
  const Measurements measured = fit_together(field, field.images([](int, int) { return 1; }));
  REQUIRE(measured.observations.size() == field.boxes.size());
  CHECK(measured.counts.with_outlier_pixels == 13);
  double count = 0, sum = 0, offset = 0, misfit = 0;
  for (std::size_t i = 0; i < field.boxes.size(); ++i) {
    CHECK(measured.observations[i].intensity == Approx(400).margin(110));
    if (is_struck(i)) continue;
    const PlainMeasurement& plain = measured.plain[i];
    count += 1, sum += plain.photons, offset += plain.centroid[0] - field.boxes[i].x, misfit += plain.misfit;
  }
  CHECK(sum / count == Approx(400).margin(5));
  CHECK(offset / count == Approx(0.1).margin(0.02));
  CHECK(misfit / count == Approx(1.3).margin(0.4));  // The drawn spots have the noise of their points too
}

TEST_CASE("Zingers in its background do not shift a weak reflection") {
  const Field empty(400, 16, [](int) { return 0; });
  const auto zingers = empty.images([](int x, int y) { return x % 16 == 8 && y % 16 == 7 ? 4000 : 0.5; });
  CHECK(std::fabs(agreement(empty.integrate(zingers), 0).mean) < 0.15);
}

TEST_CASE("Read noise over a faint background leaves intensities unbiased and their sigmas honest") {
  const auto [gain, noise, steps] = GENERATE(table<double, double, double>({{15, 3, 1}, {1.6, 2.5, 1}, {1, 0.2, 512}}));
  const double photons = GENERATE(0, 20), background = 0.05, pedestal = steps == 1 ? 40 : 0;
  const Field field(photons > 0 ? 320 : 500, 12, [&](int) { return photons; });
  Detector detector = test::plain_experiment(field.side, field.side, frames).detector;
  detector.trusted_min = -100;
  std::tie(detector.gain, detector.pedestal, detector.read_noise, detector.steps_per_unit) =
      std::tuple(gain, pedestal, noise, steps);
  const auto stored = std::make_shared<test::MemoryFrames>(PixelType::int32);
  Random random(3);
  for (std::size_t first = 0; first < field.signal.size(); first += detector.pixel_count()) {
    std::vector<std::int64_t> values;
    for (const double signal : std::span(field.signal).subspan(first, detector.pixel_count())) {
      const double light = gain * static_cast<double>(random.poisson(background + signal));
      values.push_back(std::llrint(steps * (pedestal + light + noise * random.normal())));
    }
    stored->add(Encoding::raw, values);
  }
  DecodeInput input{stored, detector, MaskTable(PixelMask(detector.pixel_count()).words())};
  const CodeScale scale = fine_code_scale(detector);
  input.rules = {detector, PixelType::int32, scale};
  const Agreement found = agreement(field.integrate(input, {}, Backend::cpu(), 1, scale), photons, 1, scale);
  CAPTURE(gain, photons);
  CHECK(std::fabs(found.mean) < 3.5 / std::sqrt(field.boxes.size()));
  CHECK(found.rms == Approx(1).margin(0.1));
}

TEST_CASE("Each reflection is measured or counted under its cause") {
  Field field(120, 20, [](int) { return 100; });
  const auto is_near = [&](int box, int x, int y, double reach) {
    return std::max(std::fabs(x + 0.5 - field.boxes[box].x), std::fabs(y + 0.5 - field.boxes[box].y)) < reach;
  };
  const DecodeInput input = field.images([&](int x, int y) {
    if (is_near(0, x, y, 5)) return -1.0;
    return is_near(10, x, y, 5) ? 2e6 : 1.0;
  });
  field.boxes[20].z = -1;
  field.boxes.push_back(field.boxes[24]);
  ReflectionPlan plan(1);
  plan[0].boxes = join_arrays(std::vector<std::span<const Shoebox>>{field.boxes});
  plan[0].reflections.assign(field.boxes.size(), {{1, 2, 3}, 1, 0.2F});
  plan[0].sums = join_arrays(std::vector<std::span<const ShoeboxSums>>{field.integrate(input)});
  plan[0].sums[12].background_area = 0;
  plan[0].unplanned.near_axis = 2;
  const Measurements measured = fit_reflections(plan, {.d_min = 2, .frame_count = frames});
  const IntegrationCounts& counts = measured.counts;
  CHECK(std::array{counts.masked, counts.overloaded, counts.beyond_scan, counts.overlapped, counts.no_background} ==
        std::array<std::int64_t, 5>{1, 1, 1, 2, 1});
  CHECK((counts.predicted() == 28 && counts.measured == 20 && measured.observations.size() == 20));
}

TEST_CASE("The shape of the background takes a sharp ring out of the intensities") {
  const Field field(300, 12, [](int) { return 0; });
  const DecodeInput input = field.images(ring);
  CHECK(agreement(field.integrate(input), 0).rms > 2);
  CHECK(agreement(field.integrate(input, ring_areas(300)), 0).rms == Approx(1).margin(0.1));
}

TEST_CASE("Rings that are stronger than in the table are taken out by their strength") {
  Field field(300, 12, [](int) { return 0; });
  const DecodeInput input = field.images([](int x, int y) { return 1 + 3 * (ring(x, y) - 1); });
  CHECK(agreement(field.integrate(input, ring_areas(300)), 0).rms > 1.5);
  for (Shoebox& box : field.boxes) box.ring_strength = 3;
  CHECK(agreement(field.integrate(input, ring_areas(300)), 0).rms == Approx(1).margin(0.1));
}

TEST_CASE("A sloping background does not shift the reflections beside a gap") {
  const Field field(600, 24, [](int) { return 0; });
  const auto sums = field.integrate(field.images([](int x, int) {
    const int from_spot = (x + 12) % 24 - 12;
    return from_spot > 4 ? -1 : 100 + from_spot;
  }));
  const Agreement found = agreement(sums, 0);
  CHECK(std::fabs(found.mean) < 0.2);  // A level background gives 1
  CHECK(found.rms == Approx(1).margin(0.1));
}

TEST_CASE("The background under a peak is that of the frames that hold it") {
  const Field field(500, 20, [](int) { return 0; });
  const DecodeInput input = test::poisson_frames(test::plain_experiment(500, 500, frames), [](int, int, int frame) {
    return frame == 2 || frame == 3 ? 100 : 90;
  });
  CHECK(std::fabs(agreement(field.integrate(input), 0).mean) < 0.3);  // All frames alike give 2
}

TEST_CASE("A reflection cut by a gap or an overload is fitted from what is left") {
  const Field field(240, 12, [](int) { return 200; });
  const auto sums = field.integrate(field.images([](int x, int y) {
    return x % 12 == 11 ? -1 : x % 12 == 0 && y % 12 == 0 ? 2e6 : 1;
  }));
  for (const ShoeboxSums& one : sums) {
    REQUIRE(one.overloads > 0);
    REQUIRE(LevelData(one, {}).fraction < 0.8);
  }
  CHECK(std::fabs(agreement(sums, 200).mean) < 0.2);
}

TEST_CASE("The vector sum of a background is the plain one, with every instruction set") {
  const Field field(90, 12, [](int) { return 1e6; });
  const auto decoder = make_frame_decoder(Backend::cpu(), field.images([](int x, int) { return x == 50 ? -1 : 9; }));
  const AreaTable areas = ring_areas(90);
  Random random(1);
  std::vector<std::uint32_t> claimed(Claims::words_for(std::size_t{90} * 90));
  for (std::uint32_t& word : claimed) word = static_cast<std::uint32_t>(random.bits());
  BackgroundQuery query{decoder->decode(3, 1)[0], areas.values().data(), claimed.data(), {}, 0};
  test::for_each_instruction_set([&] {
    for (int round = 0; round < 30; ++round) {
      query.box = {static_cast<int>(random.below(45)), round, 90 - static_cast<int>(random.below(45)), 90};
      query.limit = round % 2 == 0 ? 12 : pixel_code::large - 1;
      const BackgroundTotals vector = VectorSums::background(query), plain = PlainSums::background(query);
      REQUIRE(std::memcmp(&vector, &plain, sizeof plain) == 0);
      REQUIRE(VectorSums::tilt(query, 40, 50) == PlainSums::tilt(query, 40, 50));
    }
  });
}

namespace {

/// With overloads, large counts, a gap, rings, and some spots that are many vectors wide.
Field varied_field(int spacing, bool is_split) {
  Field field(150, spacing, [](int i) { return i % 11 == 0 ? 3e7 : i * i % 900; });
  for (Shoebox& box : field.boxes) box.ring_strength = box.x / 70;
  field.boxes[3].xx = field.boxes[50].yy = field.boxes[50].xx = 40;
  if (is_split) {
    for (const Shoebox& box : field.boxes) {
      field.splits.push_back(
          {0.3F,
           0.2F,
           0,
           0.2F,
           0.05F,
           0.3F,
           {{0.4F, box.x - 0.5F, box.y, box.z - 0.3F}, {0.3F, box.x + 0.5F, box.y + 0.2F, box.z + 0.4F}},
           0.5F});
    }
  }
  return field;
}

double varied_background(int x, int y) { return x == 70 ? -1 : (1 + y) * ring(x, y) / 20; }

/// As a GPU's threads do it.
std::vector<ShoeboxSums> integrate_plainly(const Field& field, const DecodeInput& input, const MeasuringRules& rules) {
  const auto decoder = make_frame_decoder(Backend::cpu(), input);
  std::vector<ShoeboxSums> sums(field.boxes.size());
  for (int frame = 0; frame < frames; ++frame) {
    std::vector<std::uint32_t> memory(3 * Claims::words_for(input.pixel_count()));
    const Claims claims = Claims::at(memory.data(), memory.size() / 3);
    const auto set_bits = [](std::uint32_t& word, std::uint32_t bits) { return std::exchange(word, word | bits); };
    for (const Shoebox& box : field.boxes) claim(Slice(box, frame), claims, field.side, set_bits);
    const FrameView view = decoder->decode(frame, 1)[0];
    PlainSums summer;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const Slice slice(field.boxes[i], frame, field.splits.empty() ? nullptr : &field.splits[i]);
      measure_slice(field.boxes[i], slice, view, claims, rules, summer, sums[i]);
    }
  }
  return sums;
}

}  // namespace

TEST_CASE("The vector code of Bragg integration gives the plain code's sums, with every instruction set") {
  const int spacing = GENERATE(5, 13);
  const Field field = varied_field(spacing, GENERATE(false, true));
  const DecodeInput input = field.images(varied_background);
  const CodeScale fine{8, 3, 0.5F};
  const AreaTable areas = ring_areas(150);
  const auto smooth = integrate_plainly(field, input, {nullptr, {}, true});
  const auto with_rings = integrate_plainly(field, input, {areas.values().data(), fine, true});
  test::for_each_instruction_set([&] {
    CHECK((field.integrate(input) == smooth));
    CHECK((field.integrate(input, areas, Backend::cpu(), 1, fine) == with_rings));
  });
}

TEST_CASE("Bragg integration: cpu == gpu", "[gpu]") {
  const Backend gpu = test::gpu_or_skip();
  const int spacing = GENERATE(5, 13);
  const Field field = varied_field(spacing, GENERATE(false, true));
  const DecodeInput input = field.images(varied_background);
  for (const AreaTable& areas : {AreaTable(), ring_areas(150)}) {
    CHECK((field.integrate(input, areas, gpu, 3) == field.integrate(input, areas)));
    const CodeScale fine{8, 3, 0.5F};
    CHECK((field.integrate(input, areas, gpu, 3, fine) == field.integrate(input, areas, Backend::cpu(), 1, fine)));
  }
}
