#include "scaling/symmetry/unique_sample.h"

#include <algorithm>

#include "common/model/ice_rings.h"
#include "common/parallel.h"
#include "scaling/symmetry/equivalence.h"
#include "scaling/symmetry/sample.h"

namespace friedel::symmetry {
namespace {

constexpr double wanted_observations = 40'000, wanted_uniques = 4000;
/// Below this mean intensity over sigma, wrong sigmas would pass for a centre of symmetry.
constexpr double strong_merged_signal = 4;

/// The share of all reflections that gives a large enough sample, whatever the multiplicity.
double sampled_share(const UnmergedData& data, const gemmi::GroupOps& operations) {
  const Mat3 basis = data.cell.reciprocal_basis();
  double highest = 0;
  for (const IntensityPoint& point : survey(data, Mat3::identity()))
    highest = std::max(highest, length(basis * to_vec3(point.hkl)));
  const double uniques = 2 * math::pi / 3 * data.cell.volume() * highest * highest * highest / operations.order();
  return std::max(wanted_observations / static_cast<double>(data.observations.size()), wanted_uniques / uniques);
}

}  // namespace

std::vector<IntensityPoint> merge_subset(const UnmergedData& data, const gemmi::SpaceGroup& laue_group,
                                         const std::function<bool(const Miller&)>& wanted) {
  const gemmi::GroupOps operations = laue_group.operations();
  const Equivalence equivalence(laue_rotations(operations));
  const auto picked =
      concatenate(map_blocks(data.observations.size(), 1 << 14, [&](std::size_t begin, std::size_t end) {
        std::vector<std::pair<std::int64_t, IntensityPoint>> part;
        for (const Observation& o : std::span(data.observations).subspan(begin, end - begin))
          if (wanted(o.hkl) && is_usable(o)) part.push_back({equivalence.key(o.hkl), {o.hkl, o.intensity, o.sigma}});
        return part;
      }));

  struct Sum {
    Miller hkl;
    double weight = 0, weighted = 0;
  };
  KeyTable table(picked.size());
  std::vector<Sum> sums;
  for (const auto& [key, point] : picked) {
    const std::size_t number = table.insert(key);
    if (number == sums.size()) sums.push_back({point.hkl});
    const double weight = 1 / math::square<double>(point.sigma);
    sums[number].weight += weight;
    sums[number].weighted += weight * point.value;
  }
  const gemmi::ReciprocalAsu asu(&laue_group);
  std::vector<IntensityPoint> merged;
  for (const Sum& sum : sums)
    merged.push_back({asu.to_asu(sum.hkl, operations).first, static_cast<float>(sum.weighted / sum.weight),
                      static_cast<float>(1 / std::sqrt(sum.weight))});
  return merged;
}

NormalisedReflections normalised_reflections(const UnmergedData& data, const gemmi::SpaceGroup& laue_group) {
  const gemmi::GroupOps operations = laue_group.operations();
  const Rotations rotations = laue_rotations(operations);
  const OrbitSampler sampler(rotations);
  const double share = sampled_share(data, operations);
  const std::vector<IntensityPoint> merged = merge_subset(data, laue_group, [&](const Miller& hkl) {
    const double rank = sampler.rank(hkl);
    return rank < share || std::ranges::count(hkl, 0) == 2 || (rank < 4 * share && is_special(hkl, operations));
  });
  if (merged.empty()) return {};

  const Mat3 basis = data.cell.reciprocal_basis();
  const bool spare_ice = merged.size() > 2000;
  NormalisedReflections result;
  for (const IntensityPoint& point : merged) {
    if (is_special(point.hkl, operations)) {
      result.special.push_back(point);
    } else if (!spare_ice || !is_near_ice(length(basis * to_vec3(point.hkl)))) {
      result.general.push_back(point);
    }
  }
  const ExpectedIntensity model(result.general.size() >= 20 ? result.general : merged, data.cell, rotations);
  const double limit = model.resolution_limit(strong_merged_signal);
  std::erase_if(result.general, [&](const IntensityPoint& point) { return model.resolution(point.hkl) > limit; });
  for (std::vector<IntensityPoint>* points : {&result.special, &result.general}) {
    for (IntensityPoint& point : *points) {
      const auto expected = static_cast<float>(model(point.hkl));
      point.value /= expected;
      point.sigma /= expected;
    }
  }
  return result;
}

}  // namespace friedel::symmetry
