#include <algorithm>
#include <memory>

#include "writer/reflections/batch_headers.h"
#include "writer/reflections/observation_order.h"
#include "writer/reflections/reflection_files.h"

namespace friedel {
namespace {

using UnmergedRow = std::array<float, 11>;

MtzHeader unmerged_header(const UnmergedData& data, const Provenance& provenance) {
  const std::vector<std::size_t> sweeps = sweeps_to_write(data);
  return {.title = "Scaled observations",
          .cell = data.cell,
          .space_group = data.space_group,
          .wavelength = data.sweeps.at(sweeps.at(0)).beam.wavelength,
          .columns = {{"H", 'H'},
                      {"K", 'H'},
                      {"L", 'H'},
                      {"M/ISYM", 'Y'},
                      {"BATCH", 'B'},
                      {"I", 'J'},
                      {"SIGI", 'Q'},
                      {"SCALEUSED", 'R'},
                      {"XDET", 'R'},
                      {"YDET", 'R'},
                      {"ROT", 'R'}},
          .sorted_columns = 5,
          .batches = batch_headers(data, sweeps),
          .name = provenance.name,
          .labels = provenance.labels};
}

UnmergedRow unmerged_row(const OrderedObservation& entry, const UnmergedData& data) {
  const auto real = [](auto number) { return static_cast<float>(number); };
  const Observation& seen = data.observations[entry.index];
  const float angle = real(data.sweeps[seen.sweep].scan.angle_at(seen.z));
  return {real(entry.unique()[0]),
          real(entry.unique()[1]),
          real(entry.unique()[2]),
          real(entry.isym),
          real(entry.batch),
          seen.intensity,
          seen.sigma,
          1 / seen.scale,
          seen.x,
          seen.y,
          angle};
}

}  // namespace

PlannedFile plan_unmerged_mtz(const UnmergedData& data, const Provenance& provenance) {
  const auto layers = std::make_shared<Layers<OrderedObservation>>(layer_observations(data, Absences::drop));
  PlannedFile plan{layers->starts};
  for (std::size_t& start : plan.starts) start *= sizeof(UnmergedRow);
  plan.fill = [layers, &data](std::size_t layer, std::span<std::byte> bytes) {
    UnmergedRow* row = rows_in<UnmergedRow>(bytes).data();
    const std::span<OrderedObservation> entries = (*layers)[layer];
    sort_layer(entries);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Observation& ahead = data.observations[entries[std::min(i + 16, entries.size() - 1)].index];
      __builtin_prefetch(&ahead.intensity);
      __builtin_prefetch(&ahead.sweep);
      row[i] = unmerged_row(entries[i], data);
    }
  };
  plan.covers = [provenance, &data](std::span<const std::byte> rows) {
    return mtz_covers(unmerged_header(data, provenance), rows);
  };
  return plan;
}

}  // namespace friedel
