#include "scaling/analysis/resolution_trends.h"

#include <algorithm>
#include <gemmi/it92.hpp>

#include "common/math/quantile.h"
#include "common/model/ice_rings.h"

namespace friedel::analysis {
namespace {

/// Shells of equal width in 1/d², with about `per_shell` reflections on average.
class Shells {
 public:
  Shells(const Reflections& reflections, std::size_t per_shell, std::size_t most)
      : count_(std::clamp<std::size_t>(reflections.size() / per_shell, 1, most)),
        highest_(std::ranges::max(reflections.derived, {}, &Reflections::Derived::resolution).resolution) {}

  std::size_t count() const { return count_; }
  std::size_t of(double resolution) const {
    return std::min(count_ - 1,
                    static_cast<std::size_t>(math::square(resolution / highest_) * static_cast<double>(count_)));
  }
  double d_min(std::size_t shell) const {
    return 1 / (highest_ * std::sqrt(static_cast<double>(shell + 1) / static_cast<double>(count_)));
  }

 private:
  std::size_t count_;
  double highest_;
};

/// The sum of the squared form factors of an average amino acid at rest, which serves for organic molecules too.
double scattering_at_rest(double inverse_d_squared) {
  constexpr std::pair<gemmi::El, double> atoms[] = {
      {gemmi::El::H, 8}, {gemmi::El::C, 5}, {gemmi::El::N, 1.35}, {gemmi::El::O, 1.5}};
  double sum = 0;
  for (const auto& [element, count] : atoms) {
    const auto& coefficients = gemmi::IT92<double>::get(element, 0);
    double factor = coefficients.c();
    for (int i = 0; i < 4; ++i) factor += coefficients.a(i) * math::exp(-coefficients.b(i) * inverse_d_squared / 4);
    sum += count * factor * factor;
  }
  return sum;
}

struct Mean {
  double count = 0, sum = 0, squares = 0;

  void add(double value) { count += 1, sum += value, squares += value * value; }
  double value() const { return sum / count; }
  double variance() const { return std::max(0.0, squares / count - math::square(value())); }
};

}  // namespace

WilsonPlot wilson_plot(const Reflections& reflections) {
  const Shells shells(reflections, 60, 50);
  std::vector<Mean> positions(shells.count()), intensities(shells.count());
  for (std::size_t i = 0; i < reflections.size(); ++i) {
    if (!reflections.is_clean(i)) continue;
    const auto& derived = reflections.derived[i];
    const std::size_t shell = shells.of(derived.resolution);
    positions[shell].add(math::square<double>(derived.resolution));
    intensities[shell].add(std::min(reflections.intensity(i), 15.0 * derived.expected + 5 * reflections.sigma(i)) /
                           derived.epsilon);
  }

  // Below this resolution, secondary structure and solvent bend the line.
  constexpr double first_linear = 1 / (4.0 * 4.0);
  WilsonPlot plot;
  double weights = 0, x = 0, y = 0, xx = 0, xy = 0, lowest = math::infinity, highest = 0;
  int fitted = 0;
  for (std::size_t shell = 0; shell < shells.count(); ++shell) {
    const Mean& intensity = intensities[shell];
    if (intensity.count < 5) continue;
    const double position = positions[shell].value(),
                 relative_variance = intensity.variance() / intensity.count / math::square(intensity.value());
    plot.points.push_back({position, intensity.value()});
    if (position < first_linear || !(intensity.value() > 0 && relative_variance < 0.1)) continue;
    const double weight = 1 / (0.01 + relative_variance),
                 logarithm = math::log(intensity.value() / scattering_at_rest(position));
    weights += weight, x += weight * position, y += weight * logarithm;
    xx += weight * position * position, xy += weight * position * logarithm;
    lowest = std::min(lowest, position), highest = position, ++fitted;
  }
  if (fitted < 3 || highest - lowest < 0.025) return plot;
  const double slope = (weights * xy - x * y) / (weights * xx - x * x), intercept = (y - slope * x) / weights;
  plot.b_factor = -2 * slope;
  for (WilsonPlot::Point& point : plot.points)
    point.fitted_intensity =
        scattering_at_rest(point.inverse_d_squared) * math::exp(intercept + slope * point.inverse_d_squared);
  return plot;
}

std::optional<AnomalousSignal> anomalous_signal(const Reflections& reflections) {
  const Shells shells(reflections, 200, 20);
  std::vector<Mean> by_shell(shells.count());
  Mean overall;
  std::vector<float> sizes;
  for (std::size_t i = 0; i < reflections.size(); ++i) {
    const MergedReflection& reflection = reflections.data.reflections[i];
    const Measurement &plus = reflection.intensity_plus, &minus = reflection.intensity_minus;
    if (reflection.centric || !(plus.sigma > 0 && minus.sigma > 0)) continue;
    const double size = std::fabs(plus.value - minus.value) /
                        std::sqrt(math::square<double>(plus.sigma) + math::square<double>(minus.sigma));
    if (!std::isfinite(size)) continue;
    sizes.push_back(static_cast<float>(size));
    overall.add(std::min(size, 20.0));
    by_shell[shells.of(reflections.derived[i].resolution)].add(std::min(size, 4.0));
  }
  if (sizes.size() < 30) return std::nullopt;

  constexpr double normal_quartile = 0.6745, normal_mean = 0.798, normal_spread = 0.603;
  AnomalousSignal signal{static_cast<int>(sizes.size()), quantile(sizes, 0.5) / normal_quartile, overall.value()};
  for (std::size_t shell = 0; shell < shells.count(); ++shell) {
    const Mean& mean = by_shell[shell];
    if (mean.count < 20) continue;
    // At 1, the signal is three quarters of the noise.
    if (mean.value() < std::max(1.0, normal_mean + 3 * normal_spread / std::sqrt(mean.count))) break;
    signal.d_min = shells.d_min(shell);
  }
  return signal;
}

std::vector<MergedIceRing> find_ice_rings(const Reflections& reflections) {
  std::array<Mean, ice_spacings.size()> on, beside;
  for (std::size_t i = 0; i < reflections.size(); ++i) {
    const auto& derived = reflections.derived[i];
    if (!derived.measured) continue;
    for (std::size_t ring = 0; ring < ice_spacings.size(); ++ring) {
      const double distance = std::fabs(derived.resolution - 1 / ice_spacings[ring]);
      if (distance > (derived.near_ice ? ice_half_width : 6 * ice_half_width)) continue;
      const double limit = 10 + 5 * reflections.sigma(i) / derived.expected;
      (derived.near_ice ? on : beside)[ring].add(
          std::clamp(reflections.intensity(i) / derived.expected, -limit, limit));
    }
  }
  std::vector<MergedIceRing> rings;
  for (std::size_t ring = 0; ring < ice_spacings.size(); ++ring) {
    if (on[ring].count < 10 || beside[ring].count < 30) continue;
    const double excess = on[ring].value() - beside[ring].value();
    const double variance = std::max(on[ring].variance(), beside[ring].variance());
    const double z = excess / std::sqrt(variance / on[ring].count + beside[ring].variance() / beside[ring].count);
    if (std::fabs(z) > 4.5 && std::fabs(excess) > 0.3) rings.push_back({ice_spacings[ring], excess, z});
  }
  return rings;
}

}  // namespace friedel::analysis
