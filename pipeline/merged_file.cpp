#include "pipeline/merged_file.h"

#include <algorithm>

#include "reader/reflections/merged_mtz.h"
#include "scaling/analysis/amplitudes.h"

namespace friedel {
namespace {

/// Some programs write a zero, with no sigma, for what was not measured.
Measurement amplitude_of(MergedMtz::Intensity given) {
  return given[0] > 0 || (given[0] == 0 && given[1] > 0) ? Measurement{given[0], given[1]} : Measurement{};
}

MergedData intensities_of(const MergedMtz& file) {
  MergedData data{file.cell, file.space_group, file.wavelength};
  data.reflections.reserve(file.rows.size());
  for (const MergedMtz::Row& row : file.rows) {
    data.reflections.push_back({.hkl = row.hkl,
                                .intensity = {row.mean[0], row.mean[1]},
                                .intensity_plus = {row.plus[0], row.plus[1]},
                                .intensity_minus = {row.minus[0], row.minus[1]},
                                .free_flag = row.free_flag,
                                .centric = row.centric});
  }
  return data;
}

}  // namespace

MergedData read_merged_data(const std::string& path) { return intensities_of(read_merged_mtz(path)); }

MeasuredData read_measured_data(const std::string& path) {
  const MergedMtz file = read_merged_mtz_or_cif(path);
  MergedData data = intensities_of(file);
  const bool has_intensities = !file.intensity_columns.empty(), has_amplitudes = !file.amplitude_columns.empty();
  const bool has_mates = has_amplitudes && std::ranges::any_of(file.rows, [](const MergedMtz::Row& row) {
                           return !row.centric && row.amplitude_plus[0] > 0;
                         });
  if (has_intensities && !has_mates) estimate_amplitudes(data);
  if (!has_amplitudes) return {std::move(data), file.intensity_columns};

  for (std::size_t i = 0; i < file.rows.size(); ++i) {
    const MergedMtz::Row& row = file.rows[i];
    MergedReflection& reflection = data.reflections[i];
    const float estimate = reflection.amplitude.value;
    reflection.amplitude = amplitude_of(row.amplitude);
    if (has_mates) {
      reflection.amplitude_plus = amplitude_of(row.amplitude_plus);
      reflection.amplitude_minus = amplitude_of(row.amplitude_minus);
    } else {
      // The file's amplitudes may be on another scale than its intensities.
      const float scale = reflection.amplitude.value / estimate;
      for (Measurement* mate : {&reflection.amplitude_plus, &reflection.amplitude_minus})
        *mate = std::isfinite(scale) ? Measurement{scale * mate->value, scale * mate->sigma} : Measurement{};
    }
    if (!has_intensities) reflection.intensity = reflection.intensity_plus = reflection.intensity_minus = {};
  }
  return {std::move(data), file.amplitude_columns};
}

}  // namespace friedel
