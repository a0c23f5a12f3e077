#include "writer/reflections/observation_order.h"

#include <algorithm>
#include <gemmi/symmetry.hpp>
#include <utility>

#include "common/model/wavelength_groups.h"
#include "common/parallel.h"
#include "symmetry/asu_map.h"

namespace friedel {

std::vector<int> first_batches(const UnmergedData& data) {
  std::vector<int> firsts;
  int last = 0;
  for (const Experiment& sweep : data.sweeps) {
    const int own = sweep.scan.first_frame_number;
    // An MTZ header gives a batch's number five digits and a blank.
    const bool fits = own >= 1 && own <= 100000 - sweep.scan.frame_count;
    firsts.push_back(!firsts.empty() ? (last / 1000 + 1) * 1000 + 1 : fits ? own : 1);
    last = firsts.back() + sweep.scan.frame_count - 1;
  }
  return firsts;
}

std::vector<std::size_t> sweeps_to_write(const UnmergedData& data) {
  const std::vector<int> groups = group_by_wavelength(data.sweeps);
  std::vector<bool> is_observed(groups.size(), data.observations.empty());
  const int wavelengths = groups.empty() ? 0 : std::ranges::max(groups) + 1;
  for (int found = 0; const Observation& seen : data.observations) {
    if (is_observed[groups[seen.sweep]]) continue;
    is_observed[groups[seen.sweep]] = true;
    if (++found == wavelengths) break;
  }
  std::vector<std::size_t> sweeps;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (is_observed[groups[i]]) sweeps.push_back(i);
  }
  return sweeps;
}

int frame_of(const Observation& observation, const Scan& scan) {
  return static_cast<int>(std::clamp<float>(observation.z, 0, static_cast<float>(std::max(scan.frame_count - 1, 0))));
}

Layers<OrderedObservation> layer_observations(const UnmergedData& data, Absences absences) {
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(data.space_group);
  const gemmi::GroupOps operations = group.operations(), centring{{gemmi::Op::identity()}, operations.cen_ops};
  const symmetry::AsuMap to_asu(group);
  const std::vector<int> firsts = first_batches(data);
  HostArray<OrderedObservation> entries(data.observations.size());  // ISYM stays 0 in those that are left out
  const auto reaches = map_blocks(entries.size(), 16384, [&](std::size_t begin, std::size_t end) {
    int reach = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const Observation& seen = data.observations[i];
      if ((seen.flags & Observation::rejected) != 0) continue;
      const auto [unique, isym, is_general] = to_asu(seen.hkl);
      if (absences == Absences::drop && (is_general ? centring : operations).is_systematically_absent(seen.hkl))
        continue;
      const auto lifted = [](int index) {
        return static_cast<std::uint16_t>(index + OrderedObservation::index_offset);
      };
      entries[i] = {static_cast<std::uint32_t>(i),
                    firsts[seen.sweep] + frame_of(seen, data.sweeps[seen.sweep].scan),
                    static_cast<std::uint16_t>(isym),
                    lifted(unique[2]),
                    lifted(unique[1]),
                    lifted(unique[0])};
      reach = std::max(reach, std::abs(entries[i].unique()[0]));
    }
    return reach;
  });
  const int reach = reaches.empty() ? 0 : std::ranges::max(reaches), layers = 2 * reach + 1;
  return deal_into_layers<OrderedObservation>(entries, layers, [&](const OrderedObservation& entry) {
    return entry.isym > 0 ? entry.unique()[0] + reach : layers;
  });
}

HostArray<OrderedObservation> order_observations(const UnmergedData& data, Absences absences) {
  Layers<OrderedObservation> layers = layer_observations(data, absences);
  parallel_for(layers.count(), [&](std::size_t layer) { sort_layer(layers[layer]); });
  return std::move(layers.items);
}

}  // namespace friedel
