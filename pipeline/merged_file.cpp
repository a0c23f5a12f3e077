#include "pipeline/merged_file.h"

#include "reader/reflections/merged_mtz.h"

namespace friedel {

MergedData read_merged_data(const std::string& path) {
  const MergedMtz file = read_merged_mtz(path);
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

}  // namespace friedel
