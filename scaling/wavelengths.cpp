#include "scaling/wavelengths.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "common/model/wavelength_groups.h"

namespace friedel {

Reduction with_own_sweeps(const Reduction& reduction) {
  Reduction own = reduction;
  own.other_wavelengths.clear(), own.unmerged.sweeps.clear(), own.sweeps.clear();
  std::vector<int> places(reduction.unmerged.sweeps.size(), -1);
  for (const int sweep : reduction.own_sweeps) {
    // The unmerged data of very many stills end early.
    if (sweep >= std::ssize(places)) break;
    places[sweep] = static_cast<int>(own.sweeps.size());
    own.unmerged.sweeps.push_back(reduction.unmerged.sweeps[sweep]);
    own.sweeps.push_back(reduction.sweeps[sweep]);
  }
  if (own.sweeps.empty())
    own.unmerged.sweeps = {{.beam = {.wavelength = own.merged.wavelength}, .scan = {.frame_count = 1}}};
  std::erase_if(own.unmerged.observations, [&](const Observation& seen) { return places[seen.sweep] < 0; });
  for (Observation& seen : own.unmerged.observations) seen.sweep = static_cast<std::uint16_t>(places[seen.sweep]);
  own.own_sweeps.resize(own.sweeps.size());
  std::iota(own.own_sweeps.begin(), own.own_sweeps.end(), 0);
  return own;
}

namespace scaling {

std::vector<std::vector<int>> sweeps_by_wavelength(const std::vector<Experiment>& sweeps,
                                                   const std::vector<bool>& merged, double tolerance) {
  const std::vector<int> numbers = group_by_wavelength(sweeps, tolerance);
  std::vector<std::vector<int>> groups(std::ranges::max(numbers) + 1);
  for (int sweep = 0; sweep < std::ssize(sweeps); ++sweep) groups[numbers[sweep]].push_back(sweep);
  if (std::ranges::count(merged, true) == 0) return {groups[0]};
  std::erase_if(groups, [&](const std::vector<int>& group) {
    return std::ranges::none_of(group, [&](int sweep) { return merged[sweep]; });
  });
  return groups;
}

std::vector<Reduction> split_by_wavelength(Reduction whole, const std::vector<std::vector<int>>& wavelengths) {
  Observations observations = std::exchange(whole.unmerged.observations, {});
  std::vector<Reduction> parts(wavelengths.size(), whole);
  std::vector<std::size_t> part_of(whole.unmerged.sweeps.size(), 0);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].own_sweeps = wavelengths[i];
    for (const int sweep : wavelengths[i]) part_of[sweep] = i;
  }
  if (parts.size() == 1) {
    parts[0].unmerged.observations = std::move(observations);
    return parts;
  }
  for (const Observation& seen : observations) parts[part_of[seen.sweep]].unmerged.observations.push_back(seen);
  return parts;
}

Reduction join_wavelengths(std::vector<Reduction> parts) {
  Reduction first = std::move(parts[0]);
  for (Reduction& other : std::span(parts).subspan(1)) {
    for (const int sweep : other.own_sweeps) {
      if (sweep < std::ssize(first.sweeps)) first.sweeps[sweep] = other.sweeps[sweep];
    }
    add_each_once(first.warnings, other.warnings);
    first.other_wavelengths.push_back(std::move(other));
  }
  return first;
}

}  // namespace scaling
}  // namespace friedel
