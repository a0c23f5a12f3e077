#include "integration/profile/profile_fit.h"
#include "common/math/elementary.h"

#include <algorithm>
#include <numeric>

namespace friedel {
namespace {

// From about this many photons, an error of a few per cent in the profile outweighs counting noise. The weights then
// flatten faster than counting statistics ask, towards a plain sum, which needs no profile.
constexpr double summation_from = 500;

// Weights that followed a reflection's first few photons would bias it, unless the background has more.
constexpr double fixed_weights_below = 3;
// The relative error of a neighbour's photons under a reflection, where the fringe of its profile is least well known.
constexpr double fringe_error = 0.15;

// A reflection with this much of its profile is whole, and its total is known without the ratios.
constexpr double whole_fraction = 0.9;

/// In an order that suits vectors of two.
template <class Term>
double sum_levels(const Term& term) {
  static_assert(profile_levels == 8);
  return ((term(0) + term(2)) + (term(4) + term(6))) + ((term(1) + term(3)) + (term(5) + term(7)));
}

}  // namespace

double photons_in(std::uint32_t sum, CodeScale scale) {
  constexpr std::uint32_t most_negative = 1 << 28;
  return (static_cast<double>(sum + most_negative) - most_negative) * (1.0 / scale.per_photon);
}

LevelData::LevelData(const ShoeboxSums& sums, CodeScale scale) {
  const double area = std::max(sums.background_area, 1U), counted = photons_in(sums.background_counts, scale);
  background_level = counted / area * ShoeboxSums::plain_area;
  // No photon in the background does not mean that there is none to expect.
  const double likely_counts = std::max(counted, 0.5) + scale.noise_variance * area / ShoeboxSums::plain_area;
  background_variance = 1 / likely_counts;
  for (int level = 0; level < profile_levels; ++level) {
    net[level] = photons_in(sums.counts[level], scale) - counted / area * sums.area[level];
    background[level] = likely_counts / area * sums.area[level];
    profile[level] = sums.profile[level] / double{ShoeboxSums::whole_profile};
    fraction += profile[level];
  }
}

void LevelData::subtract(const LevelValues& of_neighbours) {
  foreign = of_neighbours;
  for (int level = 0; level < profile_levels; ++level) net[level] -= foreign[level];
}

void LevelData::level_on_rim(double photons) {
  constexpr double fewest_photons = 5;  // In the rim's background
  const double on_rim = background.back();
  if (on_rim < fewest_photons) return;
  const double change = std::max((net.back() - photons * profile.back()) / on_rim, -0.9);
  background_variance = (on_rim + std::max(foreign.back(), 0.0)) / math::square(on_rim);
  for (int level = 0; level < profile_levels; ++level) net[level] -= change * background[level];
}

void LevelData::leave_out(int level) {
  fraction -= profile[level];
  net[level] = background[level] = profile[level] = foreign[level] = 0;
  has_outliers = true;
}

double LevelData::noise(int level) const {
  return background[level] + std::max(foreign[level], 0.0) + math::square(fringe_error * foreign[level]);
}

double LevelData::total() const { return std::accumulate(net.begin(), net.end(), 0.0); }

FittedIntensity fit_profile(const LevelData& data, const LevelValues& ratios) {
  FittedIntensity fit;
  if (data.fraction > whole_fraction)
    fit.rescaling = data.fraction / sum_levels([&](int i) { return ratios[i] * data.profile[i]; });
  // Any weights give an unbiased fit, so floats will do, and four are divided at once.
  LevelValues profile;
  std::array<float, profile_levels> rough_profile, noise;
  for (int level = 0; level < profile_levels; ++level) {
    profile[level] = fit.rescaling * ratios[level] * data.profile[level];
    rough_profile[level] = static_cast<float>(profile[level]);
    noise[level] = static_cast<float>(data.noise(level) + 1e-9);
  }
  const auto weigh = [&](double photons) {
    const auto flattening = static_cast<float>(photons * (1 + photons * (1 / summation_from)));
    for (int level = 0; level < profile_levels; ++level)
      fit.weights[level] = rough_profile[level] / (noise[level] + flattening * rough_profile[level]);
    return sum_levels([&](int i) { return fit.weights[i] * profile[i]; });
  };
  // The inverse of the information is the background's photons under the peak.
  const double information = weigh(0);
  const double least_photons = fixed_weights_below * information * information / (information * information + 4);
  double per_norm = 0;
  for (int round = 0; round < 3 && (round == 0 || fit.photons > least_photons); ++round) {
    per_norm = 1 / weigh(std::max(fit.photons, least_photons));
    fit.photons = per_norm * sum_levels([&](int i) { return fit.weights[i] * data.net[i]; });
  }
  for (double& weight : fit.weights) weight *= per_norm;
  const LevelValues& weights = fit.weights;
  const double subtracted = sum_levels([&](int i) { return weights[i] * data.background[i]; });
  const double foreign = sum_levels([&](int i) { return weights[i] * data.foreign[i]; });
  fit.variance_per_photon = sum_levels([&](int i) { return weights[i] * weights[i] * profile[i]; });
  fit.background_variance = sum_levels([&](int i) {
                              return weights[i] * weights[i] * (data.background[i] + std::max(data.foreign[i], 0.0));
                            }) +
                            subtracted * subtracted * data.background_variance + math::square(fringe_error * foreign);
  return fit;
}

double misfit_of(const FittedIntensity& fit, const LevelData& data, const LevelValues& ratios) {
  double chi_squared = 0;
  int used = 0;
  for (int level = 0; level < profile_levels; ++level) {
    if (!(data.profile[level] > 0)) continue;
    const double expected = fit.photons * fit.rescaling * ratios[level] * data.profile[level];
    chi_squared += math::square(data.net[level] - expected) / (data.noise(level) + 1e-9 + std::max(expected, 0.0));
    ++used;
  }
  return chi_squared / std::max(used - 1, 1);
}

}  // namespace friedel
