#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "common/errors.h"
#include "common/parallel.h"
#include "reader/reflections/formats.h"
#include "reader/reflections/integration_record.h"
#include "reader/reflections/mtz_content.h"

namespace friedel::reflections {
namespace {

/// Another program may reindex a file, or change its columns, and copy the record as it was.
bool is_described_by(const IntegrationRecord& record, const gemmi::Mtz& mtz) {
  const auto same_column = [](const gemmi::Mtz::Column& column, const IntegratedColumn& ours) {
    return column.label == ours.label;
  };
  const auto same_parameter = [](double stated, double exact) { return std::fabs(stated - exact) < 1e-3; };
  return mtz.same_byte_order && mtz.spacegroup->number == 1 &&
         std::ranges::equal(mtz.columns, integrated_columns, same_column) &&
         std::ranges::equal(cell_of(mtz).parameters(), record.data.cell.parameters(), same_parameter);
}

Observation restored_observation(const IntegratedRow& row, std::size_t number, const IntegrationRecord& record) {
  constexpr float furthest = 1e7;  // In pixels or frames
  const auto sweep = std::ranges::upper_bound(record.first_batches, row.batch) - record.first_batches.begin() - 1;
  const bool is_placed =
      sweep >= 0 && std::fabs(row.x) + std::fabs(row.y) + std::fabs(row.z) < furthest &&
      row.batch < static_cast<float>(record.first_batches[sweep] + record.data.sweeps[sweep].scan.frame_count);
  if (!is_placed || (row.isym != 1 && row.isym != 2) || !(row.flags >= 0 && row.flags <= UINT16_MAX))
    throw CorruptDataError(fmt::format("row {} has no possible batch, position, M/ISYM or STATE", number + 1));
  const int sign = row.isym == 1 ? 1 : -1;
  return {.hkl = {sign * checked_index(row.hkl[0]), sign * checked_index(row.hkl[1]), sign * checked_index(row.hkl[2])},
          .intensity = row.intensity,
          .sigma = row.sigma,
          .background_variance = row.background_variance,
          .variance_per_intensity = row.variance_per_intensity,
          .x = row.x,
          .y = row.y,
          .z = row.z,
          .fraction = row.fraction,
          .correction = row.correction,
          .background = row.background,
          .sweep = static_cast<std::uint16_t>(sweep),
          .flags = static_cast<std::uint16_t>(row.flags)};
}

}  // namespace

std::optional<SourcedData> parse_integrated_mtz(std::string_view content, FileNotes& notes) {
  const gemmi::Mtz mtz = parse_mtz(content, MtzPart::headers);
  std::optional<IntegrationRecord> record = parse_record(mtz.appended_text);
  if (!record) return std::nullopt;
  if (!is_described_by(*record, mtz)) {
    notes.assumed.emplace_back(
        "its axes or columns were changed since Friedel wrote it, so it is read as another program's");
    return std::nullopt;
  }
  constexpr std::size_t first_row = 80;
  Observations& observations = record->data.observations;
  observations.resize(mtz.nreflections);
  parallel_blocks(observations.size(), 16384, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      IntegratedRow row;
      std::memcpy(&row, &content[first_row + i * sizeof row], sizeof row);
      observations[i] = restored_observation(row, i, *record);
    }
  });
  return std::move(*record);
}

}  // namespace friedel::reflections
