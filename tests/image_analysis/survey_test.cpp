#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "common/math/random.h"
#include "image_analysis/survey/beam_centre.h"
#include "image_analysis/survey/hot_pixels.h"
#include "image_analysis/survey/ice_rings.h"
#include "image_analysis/survey/polarisation.h"
#include "image_analysis/survey/shadows.h"
#include "image_analysis/survey/survey_block.h"
#include "image_analysis/survey/survey_sums.h"
#include "reader/data_set.h"
#include "tests/frames/frames.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/support.h"

using namespace friedel;
using Catch::Approx;

namespace {

constexpr int side = 512;
constexpr PixelPosition centre{281.3, 240.6};
constexpr std::size_t hot_pixel = 100 * side + 400;

struct Scene {
  double level = 0.05;
  bool stop = false, ice = false;
  double polarisation = Beam::of_synchrotron;

  // In pixels: negative inside the stop or its arm.
  static double distance_from_shadow(int x, int y) {
    const double dx = x + 0.5 - centre.x, dy = y + 0.5 - centre.y;
    return std::min(std::hypot(dx, dy) - 25, dx < 0 ? std::fabs(dy + 0.3 * dx) - 14 : side);
  }
  static Experiment experiment() {
    Experiment experiment = test::plain_experiment(side, side, 32);
    experiment.scan.step = 3;
    experiment.set_distance(50);
    experiment.set_beam_centre(centre);
    return experiment;
  }
  // Air and water scatter, a gap, a hot pixel, and bright spots that move from frame to frame.
  BackgroundImage survey(const Backend& backend = Backend::cpu()) const {
    Experiment geometry = experiment();
    geometry.beam.polarisation_fraction = polarisation;
    const Panel& panel = geometry.detector.panels[0];
    std::vector<double> means;
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        const auto [q, response] = view_of(geometry.beam, panel, {0, 0, -1}, {x + 0.5, y + 0.5});
        const double scatter = 0.7 + std::exp(-q / 0.08) + 1.5 * std::exp(-math::square((q - 0.3) / 0.07)) +
                               (ice ? 4 * std::exp(-math::square((q - 1 / 3.67) / 0.003)) : 0);
        const double light = stop && distance_from_shadow(x, y) < 0 ? 0.03 : 1;
        means.push_back(y >= 300 && y < 317 ? -1 : level * light * scatter * response / 4);
      }
    }
    means[hot_pixel] = 30;
    const auto mean = [&means, planes = means.data()](int x, int y, int frame) {
      const double smooth = planes[y * side + x];
      return smooth > 0.1 * means[0] && (x / 2 * 31 + y / 2 * 57 + frame * 101) % 1499 == 0 ? 500 : smooth;
    };
    return accumulate_background(backend, test::poisson_frames(geometry, mean), geometry.scan);
  }
};

}  // namespace

TEST_CASE(
    "The background corrects a wrong polarisation, and neither ice, a shadow nor a wrong centre flips a right one") {
  const double truth = GENERATE(Beam::of_synchrotron, Beam::unpolarised, 1 - Beam::of_synchrotron);
  const BackgroundImage background = Scene{.level = 0.5, .stop = true, .ice = true, .polarisation = truth}.survey();
  const auto corrected = [&](double stated, double wavelength, double centre_error) {
    Experiment experiment = Scene::experiment();
    experiment.beam = {.wavelength = wavelength, .polarisation_fraction = stated};
    experiment.set_beam_centre({centre.x + centre_error, centre.y - centre_error});
    if (const auto degree = measure_polarisation(background, experiment))
      correct_polarisation({&*degree, 1}, experiment.beam);
    return experiment.beam.polarisation_fraction;
  };
  CAPTURE(truth);
  for (const double stated : {Beam::of_synchrotron, Beam::unpolarised}) CHECK(corrected(stated, 0.7107, 0) == truth);
  for (const double error : {0, 3, 10, 40}) CHECK(corrected(truth, 0.7107, error) == truth);
  // Away from a tube's lines, a background without polarisation is fluorescence.
  if (truth == Beam::unpolarised) CHECK(corrected(Beam::of_synchrotron, 0.9795, 0) == Beam::of_synchrotron);
}

TEST_CASE("The beam stop and its arm are masked at 0.05 counts a pixel, and little else") {
  BackgroundImage image = Scene{.stop = true}.survey();
  const PixelMask hot = remove_hot_pixels(image);
  CHECK(hot.excluded_count() == 1);
  CHECK(hot.excludes(hot_pixel));
  const Shadows shadows = find_shadows(image, Scene::experiment());
  int missed = 0, needless = 0;
  for (int pixel = 0; pixel < side * side; ++pixel) {
    const double distance = Scene::distance_from_shadow(pixel % side, pixel / side);
    missed += distance < 0 && image.pixels[pixel].is_valid() && !shadows.mask.excludes(pixel) ? 1 : 0;
    needless += distance > 20 && shadows.mask.excludes(pixel) ? 1 : 0;
  }
  CHECK(missed < 10);  // Of 9,000: a sliver where the arm leaves the gap
  CHECK(needless == 0);
  CHECK(shadows.share_beyond_stop > 0.01);

  const auto found = find_beam_centre(image, test::plain_experiment(side, side, 32));
  REQUIRE(found);
  CHECK(std::hypot(found->x - centre.x, found->y - centre.y) < 1);
}

TEST_CASE("A clean detector gets no shadow, with or without ice, and only ice gives a ring") {
  const Scene scene = GENERATE(Scene{}, Scene{.level = 3, .ice = true});
  BackgroundImage image = scene.survey();
  CHECK(remove_hot_pixels(image).excluded_count() == 1);
  const Shadows shadows = find_shadows(image, Scene::experiment());
  CHECK(shadows.mask.excluded_count() == 0);
  const RingProfile profile = find_ice_rings(image, shadows.mask, Scene::experiment());
  REQUIRE(profile.rings.size() == (scene.ice ? 1 : 0));
  if (!scene.ice) return;
  CHECK(1 / profile.rings[0].peak == Approx(3.67).margin(0.02));
  CHECK(std::ranges::max(ring_image(profile, Scene::experiment(), 100, 0)) == Approx(295).margin(20));
}

TEST_CASE("A flat or empty background gives no beam centre") {
  const Experiment experiment = test::plain_experiment(300, 200, 4);
  const double level = GENERATE(0.0, 2.0);
  const DecodeInput input = test::poisson_frames(experiment, [level](int, int, int) { return level; });
  CHECK_FALSE(find_beam_centre(accumulate_background(Backend::cpu(), input, experiment.scan), experiment));
}

TEST_CASE("On the real thaumatin stills the stop is masked, and the centre is within 2 pixels of the header's") {
  const Sweep sweep = open_data_set({test::shared_or_skip("real/thaumatin-stills").string()}).sweeps.at(0);
  const Experiment& experiment = sweep.experiment;
  const DecodeInput input(sweep.frames, experiment.detector, MaskTable(sweep.mask.words()));
  const BackgroundImage image = accumulate_background(Backend::cpu(), input, experiment.scan);
  const PixelPosition header = experiment.beam_centre();
  const auto found = find_beam_centre(image, experiment);
  REQUIRE(found);
  CHECK(std::hypot(found->x - header.x, found->y - header.y) < 2);
  const Shadows shadows = find_shadows(image, experiment);
  CHECK(shadows.mask.excludes(static_cast<std::size_t>(header.y) * image.width + static_cast<std::size_t>(header.x)));
  CHECK(shadows.share < 0.03);
}

TEST_CASE("The shadow accumulator: cpu == gpu", "[gpu]") {
  const Backend gpu = test::gpu_or_skip();
  const Scene scene = GENERATE(Scene{.stop = true}, Scene{.level = 40, .ice = true});
  const BackgroundImage on_cpu = scene.survey(), on_gpu = scene.survey(gpu);
  CHECK(std::ranges::equal(std::span(on_cpu.pixels), std::span(on_gpu.pixels)));
  CHECK(std::ranges::equal(std::span(on_cpu.blocks), std::span(on_gpu.blocks)));
}

TEST_CASE("The survey's vector sums are the plain ones, with every instruction set") {
  constexpr int width = 75, height = 8;
  Random random(5);
  const auto noisy = [&] {
    std::vector<std::uint16_t> codes(FrameBatch::stride_for(std::size_t{width} * height));
    for (std::uint16_t& code : codes)
      code = static_cast<std::uint16_t>(random.below(25) == 0 ? 0xFFFF - random.below(3) : random.below(6000));
    return codes;
  };
  const std::vector<std::uint16_t> before = noisy(), codes = noisy();
  const FrameView frame{codes.data(), nullptr, width, height};
  test::for_each_instruction_set([&] {
    std::vector<std::uint16_t> sums = before, blocks(width / survey_block_size);
    add_to_groups(std::span(sums).first(frame.index(0, height)), codes.data());
    for (int i = 0; i < width * height; ++i) REQUIRE(sums[i] == add_to_group(before[i], codes[i]));
    sum_block_row(frame, 1, blocks.data());
    for (int i = 0; i < std::ssize(blocks); ++i) REQUIRE(blocks[i] == sum_block(frame, i, 1));
  });
}

TEST_CASE("The survey's vector folding is the plain one, with every instruction set") {
  constexpr std::size_t count = 1003;
  Random random(6);
  std::vector<std::uint16_t> sums(most_survey_groups * count);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const std::uint32_t level = std::array{0, 2, 7995, 20000, 0xFFF6}[i % count % 5];
    sums[i] = static_cast<std::uint16_t>(random.below(40) == 0 ? 900 : level + random.below(10));
  }
  test::for_each_instruction_set([&] {
    for (int groups = 1; groups <= most_survey_groups; ++groups) {
      std::vector<SurveyPixel> pixels(count);
      fold_pixels(sums.data(), count, groups, pixels);
      for (std::size_t i = 0; i < count; ++i) REQUIRE(pixels[i] == fold_groups(&sums[i], count, groups));
    }
  });
}
