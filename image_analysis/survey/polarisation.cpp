#include "image_analysis/survey/polarisation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/math/quantile.h"
#include "common/math/small_fit.h"
#include "common/parallel.h"

namespace friedel {
namespace {

constexpr int polarisation_rings = 24, bins_across = 64;
/// The twofold variation around a ring that the crystal's and the mount's absorption typically cause.
constexpr double absorption_variation = 0.02;
/// Beyond this error, a ring cannot tell a tube from a synchrotron.
constexpr double largest_degree_error = 0.25;

struct RingBin {
  SmallFit<5>::Row terms;  ///< A constant, the polarisation's, the radial slope's, and two of lopsidedness
  double value = 0, per_count = 0;
};

std::vector<std::vector<RingBin>> sort_into_rings(const BackgroundImage& background, const Experiment& experiment) {
  const BinnedImage image(background, std::clamp(std::max(background.width, background.height) / bins_across, 4, 256));
  const Beam& beam = experiment.beam;
  const Vec3 in_plane = unit(cross(beam.polarisation_normal, beam.direction)), across = cross(beam.direction, in_plane);
  const double widest = beam.wavelength / experiment.finest_resolution();
  std::vector<std::vector<RingBin>> rings(polarisation_rings + 1);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const BinnedImage::Bin bin = image.bins[image.index(x, y)];
      if (2 * static_cast<int>(bin.pixels) < image.size * image.size) continue;
      const PixelPosition pixel{(x + 0.5) * image.size, (y + 0.5) * image.size};
      const Panel& panel = experiment.detector.panels[experiment.detector.panel_at(pixel)];
      const Vec3 position = panel.lab_position(pixel), ray = unit(position);
      const double cosine = dot(ray, panel.normal()), along = dot(ray, in_plane), up = dot(ray, across);
      const double response = cosine * experiment.detector.sensor.efficiency(cosine) / dot(position, position);
      const double radius = std::min(length(ray - beam.direction) / widest, 1.0) * polarisation_rings;
      const double sine_squared = along * along + up * up, sine = std::sqrt(sine_squared) + 1e-9;
      const int ring = static_cast<int>(radius);
      const double per_count = 1 / (response * bin.pixels);
      rings[ring].push_back(
          {{1, (up * up - along * along) / (2 - sine_squared), radius - ring - 0.5, along / sine, up / sine},
           bin.counts * per_count,
           per_count});
    }
  }
  return rings;
}

std::optional<PolarisationDegree> fit_ring(const std::vector<RingBin>& bins) {
  constexpr double fewest_bins = 30, usual_lopsidedness = 0.1, shadow_depth = 0.25;
  std::vector<double> values;
  for (const RingBin& bin : bins) values.push_back(bin.value);
  const double level = median_of(values);
  if (!(level > 0)) return std::nullopt;
  std::vector<double> shape{1, 0, 0, 0, 0};
  PolarisationDegree degree;
  for (const double tolerance : {3 * shadow_depth, shadow_depth, shadow_depth}) {
    SmallFit<5> fit;
    double kept = 0, squares = 0, amplitude = 0;
    for (const RingBin& bin : bins) {
      double expected = 0;
      for (int i = 0; i < 5; ++i) expected += shape[i] * bin.terms[i];
      const double miss = bin.value / level - expected, variance = bin.per_count / level + math::square(0.02);
      if (std::fabs(miss) > tolerance + 4 * std::sqrt(variance)) continue;
      fit.add(bin.terms, bin.value / level, 1 / variance);
      kept += 1, squares += miss * miss / variance, amplitude = std::max(amplitude, std::fabs(bin.terms[1]));
    }
    for (const int lopsided : {3, 4}) fit.restrain(lopsided, 0, usual_lopsidedness);
    const auto solution = fit.solve();
    const auto covariance = invert_symmetric(fit.corner(5));
    if (kept < fewest_bins || !solution || !covariance || !((*solution)[0] > 0.5)) return std::nullopt;
    shape = *solution;
    const double variance = (*covariance)(1, 1) * std::max(squares / kept, 1.0);
    degree = {shape[1] / shape[0], std::sqrt(variance + math::square(absorption_variation / amplitude))};
  }
  // Polarisation is the same on opposite sides, and at most complete. A shadow that came and went is neither.
  const bool is_shaded = math::square(shape[3]) + math::square(shape[4]) > math::square(2 * usual_lopsidedness) ||
                         std::fabs(degree.value) > 1 + 3 * degree.error;
  return degree.error < largest_degree_error && !is_shaded ? std::optional(degree) : std::nullopt;
}

/// Rings and sweeps share their systematic errors, so many are no surer than the best, and disagreement counts.
PolarisationDegree consensus(std::span<const PolarisationDegree> degrees) {
  std::vector<double> values, misses;
  for (const PolarisationDegree& degree : degrees) values.push_back(degree.value);
  const double median = median_of(values);
  for (const double value : values) misses.push_back(std::fabs(value - median));
  return {median, std::max(std::ranges::min(degrees, {}, &PolarisationDegree::error).error, median_of(misses))};
}

}  // namespace

std::optional<PolarisationDegree> measure_polarisation(const BackgroundImage& background,
                                                       const Experiment& experiment) {
  if (background.frames == 0 || experiment.beam.is_of_electrons()) return std::nullopt;
  const std::vector<std::vector<RingBin>> rings = sort_into_rings(background, experiment);
  std::vector<PolarisationDegree> degrees;
  for (const auto& degree :
       map_blocks(rings.size(), 1, [&](std::size_t ring, std::size_t) { return fit_ring(rings[ring]); })) {
    if (degree) degrees.push_back(*degree);
  }
  return degrees.size() < 3 ? std::nullopt : std::optional(consensus(degrees));
}

std::optional<Warning> correct_polarisation(std::span<const PolarisationDegree> measured, Beam& beam) {
  if (measured.empty()) return std::nullopt;
  const auto [value, error] = consensus(measured);
  const double stated = 2 * beam.polarisation_fraction - 1;
  if (std::fabs(value - stated) < std::max(0.5, 3 * error)) return std::nullopt;
  const double before = beam.polarisation_fraction;
  if (std::fabs(value) > std::max(0.5, 3 * error)) {
    beam.polarisation_fraction = value > 0 ? Beam::of_synchrotron : 1 - Beam::of_synchrotron;
  } else if (beam.has_tube_wavelength() && std::fabs(value) < 0.3) {
    // Fluorescence is unpolarised at a synchrotron too, so the background alone does not prove a tube.
    beam.polarisation_fraction = Beam::unpolarised;
  } else {
    return std::nullopt;
  }
  return Warning{Finding::polarisation_changed,
                 fmt::format("the background shows a polarisation of {:.2f}, so {:g} was taken instead of {:g}. "
                             "--polarisation sets another",
                             (1 + value) / 2, beam.polarisation_fraction, before)};
}

}  // namespace friedel
