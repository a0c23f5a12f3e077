#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "common/errors.h"
#include "common/parallel.h"
#include "reader/reflections/formats.h"
#include "reader/reflections/mtz_content.h"
#include "reader/reflections/mtz_sweeps.h"

namespace friedel::reflections {
namespace {

using Column = const gemmi::Mtz::Column*;

/// A column that the file lacks is null.
struct Columns {
  explicit Columns(const gemmi::Mtz& file) : mtz(file) {}
  Column named(const char* label) const { return mtz.column_with_label(label); }

  const gemmi::Mtz& mtz;
  Column isym = named("M/ISYM"), batch = named("BATCH");
  Column summed = named("I"), summed_sigma = named("SIGI"), fitted = named("IPR"), fitted_sigma = named("SIGIPR");
  Column x = named("XDET"), y = named("YDET"), angle = named("ROT"), fraction = named("FRACTIONCALC");
  Column lp = named("LP"), efficiency = named("QE"), flag = named("FLAG");
};

float value_or(Column column, std::size_t row, float otherwise) {
  return column != nullptr && std::isfinite((*column)[row]) ? (*column)[row] : otherwise;
}

/// MOSFLM and SCALA give a row to each frame's part of a reflection.
constexpr std::uint16_t is_part = 1 << 15;

Miller observed_index(const gemmi::Mtz& mtz, std::size_t row, int isym) {
  const std::size_t operation = (isym - 1) / 2;
  if (isym < 1 || operation >= mtz.symops.size()) {
    throw CorruptDataError(fmt::format("M/ISYM of row {} names a symmetry operator that the header lacks", row + 1));
  }
  const Miller hkl = mtz.symops[operation].inverse().apply_to_hkl(index_in_row(mtz, row));
  return isym % 2 == 1 ? hkl : Miller{-hkl[0], -hkl[1], -hkl[2]};
}

struct Estimate {
  float value = 0, sigma = 0;

  bool exists() const { return !std::isnan(value) && sigma > 0; }
};

/// Profile fitting for weak reflections and summation for strong ones, blended as AIMLESS does. They change over at
/// 1,000 photons, where counting errors fall to the 3 % by which a profile is typically wrong.
Estimate combine(Estimate fitted, Estimate summed) {
  if (!fitted.exists() || !summed.exists()) return fitted.exists() ? fitted : summed;
  const double strength = math::square(std::max(double{summed.value} / summed.sigma, 0.0)) / 1000;
  const auto weight = static_cast<float>(1 / (1 + strength * strength * strength));
  return {weight * fitted.value + (1 - weight) * summed.value, weight * fitted.sigma + (1 - weight) * summed.sigma};
}

std::optional<Observation> read_row(const Columns& columns, const MtzSweeps& sweeps, std::size_t row) {
  const Estimate best = combine({value_or(columns.fitted, row, NAN), value_or(columns.fitted_sigma, row, 0)},
                                {value_or(columns.summed, row, NAN), value_or(columns.summed_sigma, row, 0)});
  if (!best.exists() || value_or(columns.flag, row, 0) != 0) return std::nullopt;
  Observation seen{.intensity = best.value, .sigma = best.sigma};

  const auto integer = [&](Column column) {
    return static_cast<int>(std::clamp(value_or(column, row, -1), -1e9F, 1e9F));
  };
  const auto found = sweeps.places.find(integer(columns.batch));
  if (found == sweeps.places.end()) {
    throw CorruptDataError(fmt::format("row {} is of batch {}, which has no header", row + 1, integer(columns.batch)));
  }
  const BatchPlace& place = found->second;
  seen.hkl = observed_index(columns.mtz, row, integer(columns.isym) % 256);
  seen.flags = integer(columns.isym) >= 256 ? is_part : 0;
  seen.sweep = static_cast<std::uint16_t>(place.sweep);
  // ROT refines the batch only where the two agree: some programs have written it in radians.
  const double within = std::remainder(value_or(columns.angle, row, NAN) - place.start_angle, 360) / place.step;
  seen.z = static_cast<float>(place.frame + (within > -3 && within < 4 ? within : 0.5));
  seen.x = value_or(columns.x, row, 0);
  seen.y = value_or(columns.y, row, 0);
  const float fraction = value_or(columns.fraction, row, 1);
  seen.fraction = fraction > 0 ? fraction : 1;
  const float correction = value_or(columns.lp, row, 1) / value_or(columns.efficiency, row, 1);
  seen.correction = correction > 0 && std::isfinite(correction) ? correction : 1;
  return seen;
}

/// Adds up the parts on consecutive frames, and keeps the sums that are whole.
void join_parts(std::vector<Observation>& observations, const Columns& columns) {
  const auto parts =
      std::ranges::stable_partition(observations, [](const Observation& seen) { return seen.flags == 0; });
  std::ranges::stable_sort(parts, {}, [](const Observation& part) { return std::tuple(part.hkl, part.sweep, part.z); });
  std::vector<Observation> sums;
  float last_z = 0;
  for (const Observation& part : parts) {
    if (sums.empty() || sums.back().hkl != part.hkl || sums.back().sweep != part.sweep || part.z - last_z > 1.5F) {
      sums.push_back(part);
      sums.back().flags = 0;
    } else {
      Observation& sum = sums.back();
      sum.intensity += part.intensity;
      sum.sigma = std::sqrt(sum.sigma * sum.sigma + part.sigma * part.sigma);
      sum.fraction += part.fraction;
      sum.z += (part.z - sum.z) * part.fraction / sum.fraction;
    }
    last_z = part.z;
  }
  observations.erase(parts.begin(), parts.end());
  for (Observation& sum : sums) {
    if (columns.fraction != nullptr && sum.fraction < 0.95F) continue;
    sum.fraction = 1;
    observations.push_back(sum);
  }
}

}  // namespace

UnmergedData parse_unmerged_mtz(std::string_view content, std::vector<std::string>& notes) {
  const gemmi::Mtz mtz = parse_mtz(content);
  const Columns columns(mtz);
  if (mtz.is_merged() || columns.isym == nullptr || columns.batch == nullptr) {
    throw CorruptDataError("holds merged data, without M/ISYM, BATCH and batch headers. Give the unmerged file.");
  }
  if (!(columns.summed && columns.summed_sigma) && !(columns.fitted && columns.fitted_sigma)) {
    throw CorruptDataError("has neither the columns I and SIGI, nor IPR and SIGIPR");
  }
  MtzSweeps sweeps = find_sweeps(mtz, notes);
  UnmergedData data{.cell = cell_of(mtz), .space_group = mtz.spacegroup->xhm()};
  data.observations = concatenate(map_blocks(mtz.nreflections, 16384, [&](std::size_t begin, std::size_t end) {
    std::vector<Observation> block;
    for (std::size_t row = begin; row < end; ++row) {
      if (const auto seen = read_row(columns, sweeps, row)) block.push_back(*seen);
    }
    return block;
  }));
  if (std::ranges::any_of(data.observations, &Observation::flags)) join_parts(data.observations, columns);
  data.sweeps = std::move(sweeps.sweeps);
  return data;
}

}  // namespace friedel::reflections
