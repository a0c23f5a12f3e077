#include "integration/observations.h"

#include <algorithm>
#include <numeric>

#include "common/parallel.h"
#include "integration/profile/learnt_profiles.h"

namespace friedel {
namespace {

constexpr double least_fraction = 0.25;
// An overloaded peak may hold nearly all of the profile.
constexpr double least_overloaded_fraction = 0.02;
constexpr std::uint32_t least_background_area = 10 * ShoeboxSums::plain_area;
// The relative error of the share of a profile that was not seen.
constexpr double unseen_share_error = 0.1;

bool is_measured(const PlannedReflection& reflection, const ShoeboxSums& sums) {
  const double fraction = std::accumulate(std::begin(sums.profile), std::end(sums.profile), 0.0);
  return reflection.correction > 0 && sums.background_area >= least_background_area &&
         fraction >= (sums.overloads > 0 ? least_overloaded_fraction : least_fraction) * ShoeboxSums::whole_profile;
}

Observation observe(const Shoebox& box, const PlannedReflection& reflection, const ShoeboxSums& sums,
                    const LevelValues& ratios) {
  const LevelData data(sums);
  const FittedIntensity fit = fit_profile(data, ratios);
  const double photons = std::max(fit.photons, 0.0), correction = reflection.correction;
  const double extrapolation = unseen_share_error * std::max(0.0, 0.99 - data.fraction) * photons;
  const double fixed_variance = fit.background_variance + extrapolation * extrapolation;
  return {.hkl = reflection.hkl,
          .intensity = static_cast<float>(correction * fit.photons),
          .sigma = static_cast<float>(correction * std::sqrt(fixed_variance + fit.variance_per_photon * photons)),
          .background_variance = static_cast<float>(correction * correction * fixed_variance),
          .variance_per_intensity = static_cast<float>(correction * fit.variance_per_photon),
          .x = box.x,
          .y = box.y,
          .z = box.z,
          .fraction = static_cast<float>(std::min(data.fraction, 1.0)),
          .correction = reflection.correction,
          .background = static_cast<float>(data.background_level),
          .flags = sums.overloads > 0 ? Observation::overloaded : std::uint16_t{0}};
}

}  // namespace

void append_observations(const ReflectionPlan& plan, double d_min, std::span<const IceRing> ice_rings, int sweep,
                         std::vector<Observation>& observations) {
  const LearntProfiles profiles(plan, d_min);
  std::vector<std::size_t> starts(plan.size() + 1);
  parallel_for(plan.size(), [&](std::size_t b) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < plan[b].sums.size(); ++i) count += is_measured(plan[b].reflections[i], plan[b].sums[i]);
    starts[b] = count;
  });
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), observations.size());
  observations.resize(starts.back());
  parallel_for(plan.size(), [&](std::size_t b) {
    const ReflectionBlock& block = plan[b];
    for (std::size_t i = 0, next = starts[b]; i < block.sums.size(); ++i) {
      const PlannedReflection& reflection = block.reflections[i];
      if (!is_measured(reflection, block.sums[i])) continue;
      Observation& observation = observations[next++];
      observation = observe(block.boxes[i], reflection, block.sums[i], profiles.ratios(b, reflection.inverse_d));
      observation.sweep = static_cast<std::uint16_t>(sweep);
      if (std::ranges::any_of(ice_rings, [&](const IceRing& ring) { return ring.contains(reflection.inverse_d); })) {
        observation.flags |= Observation::on_ice_ring;
      }
    }
  });
}

}  // namespace friedel
