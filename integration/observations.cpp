#include "integration/observations.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "common/parallel.h"
#include "integration/engine/slice.h"
#include "integration/moving_shadows.h"
#include "integration/overlaps/joint_fit.h"
#include "integration/profile/learnt_profiles.h"

namespace friedel {
namespace {

constexpr double least_fraction = 0.25;

constexpr std::uint32_t least_background_area = 10 * ShoeboxSums::plain_area;
// The relative error of the share of a profile that was not seen.
constexpr double unseen_share_error = 0.1;

/// Beyond this, a row of neighbours multiplies the variance by more than two, and soon without bound.
constexpr double most_dependence = 0.4;
/// A dependence that counts as an overlap: it adds a per cent to the variance.
constexpr double least_dependence = 0.01;

using Outcome = std::int64_t IntegrationCounts::*;

Outcome outcome_of(const Shoebox& box, const ShoeboxSums& sums, double seen, int frame_count) {
  if (seen >= (sums.overloads > 0 ? Observation::least_overloaded_fraction : least_fraction)) {
    return sums.background_area >= least_background_area ? &IntegrationCounts::measured
                                                         : &IntegrationCounts::no_background;
  }
  if (sums.overloads > 0) return &IntegrationCounts::overloaded;
  const double on_scan = quick_normal_cdf((static_cast<float>(frame_count) - box.z) / box.sigma_z) -
                         quick_normal_cdf(-box.z / box.sigma_z);
  return 1 - on_scan > on_scan - seen ? &IntegrationCounts::beyond_scan : &IntegrationCounts::masked;
}

Observation observe(const Shoebox& box, const PlannedReflection& reflection, const LevelData& data,
                    const FittedIntensity& fit, double dependence) {
  const double photons = std::max(fit.photons, 0.0), correction = reflection.correction;
  const double extrapolation = unseen_share_error * std::max(0.0, 0.99 - data.fraction) * photons;
  // Exact in a row of like neighbours, and a little too much for a pair.
  const double inflation = 1 / std::sqrt(1 - 2 * dependence);
  const double fixed_variance = inflation * fit.background_variance + extrapolation * extrapolation;
  const double per_photon = inflation * fit.variance_per_photon;
  return {.hkl = reflection.hkl,
          .intensity = static_cast<float>(correction * fit.photons),
          .sigma = static_cast<float>(correction * std::sqrt(fixed_variance + per_photon * photons)),
          .background_variance = static_cast<float>(correction * correction * fixed_variance),
          .variance_per_intensity = static_cast<float>(correction * per_photon),
          .x = box.x,
          .y = box.y,
          .z = box.z,
          .fraction = static_cast<float>(std::min(data.fraction, 1.0)),
          .correction = reflection.correction,
          .background = static_cast<float>(data.background_level)};
}

PlainMeasurement sum_plainly(const Shoebox& box, const ShoeboxSums& sums, const LevelData& data, double misfit,
                             CodeScale scale) {
  constexpr double least_signal = 4, whole = 0.97, most_foreign = 0.02;
  const double photons = data.total(),
               background = std::accumulate(data.background.begin(), data.background.end(), 0.0);
  const double foreign = std::max(std::accumulate(data.foreign.begin(), data.foreign.end(), 0.0), 0.0);
  const double variance = std::fabs(photons) + foreign + background * (1 + background * data.background_variance);
  PlainMeasurement plain{static_cast<float>(photons), static_cast<float>(variance), {box.x, box.y, box.z}};
  plain.misfit = static_cast<float>(misfit);
  if (photons < least_signal * std::sqrt(variance) || data.fraction < whole || data.has_outliers ||
      foreign > most_foreign * photons)
    return plain;
  const double drift = box.sigma_z * box.sigma_z;
  const std::array<double, 3> spreads{box.xx + drift * box.x_per_z * box.x_per_z,
                                      box.yy + drift * box.y_per_z * box.y_per_z, drift};
  for (int axis = 0; axis < 3; ++axis) {
    const double moment = static_cast<std::int32_t>(sums.moments[axis]) / ShoeboxSums::steps_of_moment;
    plain.centroid[axis] += static_cast<float>(moment / scale.per_photon / photons);
    // The background fills an ellipsoid, whose second moment is a fifth of its reach. Like DIALS, add a whole pixel's.
    plain.centroid_variance[axis] = static_cast<float>(
        1.0 / 12 + spreads[axis] * (photons + foreground_reach / 5 * background) / (photons * photons));
  }
  return plain;
}

Measurements fit_block(const ReflectionPlan& plan, std::uint32_t b, const JointFit& joint,
                       const LearntProfiles& profiles, std::span<const std::uint8_t> shaded,
                       const PlanContext& context) {
  const ReflectionBlock& block = plan[b];
  Measurements result{.counts = block.unplanned, .counts_of_second = block.unplanned_of_second};
  result.observations.reserve(block.sums.size());
  for (std::uint32_t i = 0; i < block.sums.size(); ++i) {
    const PlannedReflection& reflection = block.reflections[i];
    if (!(reflection.correction > 0)) continue;
    const bool is_second = context.is_sweep && reflection.lattice > 0;
    IntegrationCounts& counts = is_second ? result.counts_of_second : result.counts;
    LevelData data = joint.data({b, i});
    const double dependence = joint.dependence({b, i});
    Outcome outcome = outcome_of(block.boxes[i], block.sums[i], data.fraction, context.frame_count);
    if (outcome == &IntegrationCounts::measured && !shaded.empty() && shaded[i] != 0) {
      outcome = &IntegrationCounts::masked;
      ++result.shaded;
    }
    if (outcome == &IntegrationCounts::measured && !(dependence <= most_dependence))
      outcome = &IntegrationCounts::overlapped;
    counts.*outcome += 1;
    if (outcome != &IntegrationCounts::measured) {
      if (context.keeps_plain) result.lost.push_back({block.boxes[i].x, block.boxes[i].y, block.boxes[i].z, outcome});
      continue;
    }
    profiles.reject_outliers(data);
    counts.separated += dependence > least_dependence ? 1 : 0;
    counts.with_outlier_pixels += data.has_outliers ? 1 : 0;
    const LevelValues& ratios = profiles.ratios(b, reflection.inverse_d);
    const FittedIntensity fit = fit_profile(data, ratios);
    Observation& seen = (is_second ? result.of_second : result.observations)
                            .emplace_back(observe(block.boxes[i], reflection, data, fit, dependence));
    const auto holds = [&](const IceRing& ring) { return ring.contains(reflection.inverse_d); };
    if (std::ranges::any_of(context.ice_rings, holds)) seen.flags |= Observation::on_ice_ring;
    if (block.sums[i].overloads > 0) seen.flags |= Observation::overloaded;
    if (is_second) continue;
    result.with_overloads += block.sums[i].overloads > 0 ? 1 : 0;
    result.lattices.push_back(reflection.lattice);
    if (context.keeps_plain)
      result.plain.push_back(
          sum_plainly(block.boxes[i], block.sums[i], data, misfit_of(fit, data, ratios), context.scale));
  }
  return result;
}

Measurements join(std::vector<Measurements> parts) {
  Measurements all;
  std::vector<std::pair<std::size_t, std::size_t>> starts;
  for (const Measurements& part : parts) {
    starts.emplace_back(all.counts.measured, all.counts_of_second.measured);
    all.counts += part.counts;
    all.shaded += part.shaded;
    all.with_overloads += part.with_overloads;
    all.counts_of_second += part.counts_of_second;
    all.lattices.insert(all.lattices.end(), part.lattices.begin(), part.lattices.end());
    all.lost.insert(all.lost.end(), part.lost.begin(), part.lost.end());
    all.plain.insert(all.plain.end(), part.plain.begin(), part.plain.end());
  }
  all.observations.resize(all.counts.measured);
  all.of_second.resize(all.counts_of_second.measured);
  parallel_for(parts.size(), [&](std::size_t b) {
    std::ranges::copy(std::exchange(parts[b].observations, {}), all.observations.data() + starts[b].first);
    std::ranges::copy(std::exchange(parts[b].of_second, {}), all.of_second.data() + starts[b].second);
  });
  return all;
}

}  // namespace

Measurements fit_reflections(ReflectionPlan& plan, const PlanContext& context) {
  std::optional<JointFit> joint;
  LearntProfiles profiles;
  std::vector<std::vector<std::uint8_t>> shaded(plan.size());
  const auto part_overlaps = [&] {
    joint.emplace(plan, context.unused, context.scale).solve(profiles);
    profiles = LearntProfiles(plan, context.d_min, [&](Place place) { return joint->data(place); });
    joint->solve(profiles);
  };
  parallel_invoke({part_overlaps, [&] {
                     if (context.is_sweep) shaded = find_shaded(plan, context.scale, context.shaded_at_times);
                   }});
  std::vector<Measurements> parts(plan.size());
  parallel_for(plan.size(), [&](std::size_t b) {
    parts[b] = fit_block(plan, static_cast<std::uint32_t>(b), *joint, profiles, shaded[b], context);
    plan[b].boxes = HostArray<Shoebox>();
    plan[b].splits = HostArray<SplitShape>();
    plan[b].sums = HostArray<ShoeboxSums>();
  });
  return join(std::move(parts));
}

}  // namespace friedel
