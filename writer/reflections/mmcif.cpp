#include <fmt/format.h>

#include "writer/reflections/mmcif_items.h"
#include "writer/reflections/observation_order.h"
#include "writer/reflections/reflection_files.h"
#include "writer/reflections/text_rows.h"

namespace friedel {
namespace cif {
namespace {

void add_merged(std::string& text, const MergedData& data) {
  text += loop_header("_refln.", {"wavelength_id", "index_h", "index_k", "index_l", "status", "pdbx_r_free_flag",
                                  "intensity_meas", "intensity_sigma", "pdbx_I_plus", "pdbx_I_plus_sigma",
                                  "pdbx_I_minus", "pdbx_I_minus_sigma", "F_meas_au", "F_meas_sigma_au", "pdbx_F_plus",
                                  "pdbx_F_plus_sigma", "pdbx_F_minus", "pdbx_F_minus_sigma"});
  append_rows(text, data.reflections.size(), [&](std::string& part, std::size_t i) {
    const MergedReflection& row = data.reflections[i];
    part += fmt::format("1 {} {} {} {} {}", row.hkl[0], row.hkl[1], row.hkl[2], row.free_flag == 0 ? 'f' : 'o',
                        row.free_flag);
    for (const Measurement& each : {row.intensity, row.intensity_plus, row.intensity_minus, row.amplitude,
                                    row.amplitude_plus, row.amplitude_minus}) {
      part += each.exists() ? fmt::format(" {:.6g} {:.6g}", each.value, each.sigma) : " ? ?";
    }
    part += '\n';
  });
}

void add_unmerged(std::string& text, const UnmergedData& data) {
  std::vector<Items> sweeps, beams, wavelengths;
  for (const std::size_t i : sweeps_to_write(data)) {
    const Experiment& sweep = data.sweeps[i];
    const std::string id = std::to_string(i + 1);
    sweeps.push_back({{"id", id}, {"crystal_id", "1"}});
    beams.push_back(radiation(id, sweep.beam));
    wavelengths.push_back({{"id", id}, {"wavelength", number(sweep.beam.wavelength, 5)}});
  }
  text +=
      loop("_diffrn.", sweeps) + loop("_diffrn_radiation.", beams) + loop("_diffrn_radiation_wavelength.", wavelengths);
  text += loop_header("_diffrn_refln.", {"diffrn_id", "id", "index_h", "index_k", "index_l", "intensity_net",
                                         "intensity_sigma", "pdbx_scan_angle", "pdbx_image_id"});
  const HostArray<OrderedObservation> entries = order_observations(data, Absences::drop);
  append_rows(text, entries.size(), [&](std::string& part, std::size_t i) {
    const Observation& seen = data.observations[entries[i].index];
    const Scan& scan = data.sweeps[seen.sweep].scan;
    fmt::format_to(std::back_inserter(part), "{} {} {} {} {} {:.6g} {:.6g} {:.3f} {}\n", seen.sweep + 1, i + 1,
                   seen.hkl[0], seen.hkl[1], seen.hkl[2], seen.intensity, seen.sigma, scan.angle_at(seen.z),
                   scan.first_frame_number + frame_of(seen, scan));
  });
}

}  // namespace
}  // namespace cif

FileContent mmcif(const Reduction& reduction, const BeamSource& source, const Labels& labels) {
  std::string experiment = cif::experiment(reduction, source);
  for (const std::string& line : labels.lines()) experiment += "# " + line + "\n";
  FileContent file{
      .head = cif::block_start("merged", reduction) + cif::statistics(reduction, cif::Cut::sphere) + experiment,
      .tail = "\n" + cif::block_start("unmerged", reduction)};
  cif::add_merged(file.head, reduction.merged);
  cif::add_unmerged(file.tail, reduction.unmerged);
  if (!reduction.anisotropic) return file;
  file.tail +=
      "\n" + cif::block_start("anisotropic", reduction) + cif::statistics(reduction, cif::Cut::ellipsoid) + experiment;
  cif::add_merged(file.tail, *reduction.anisotropic);
  return file;
}

}  // namespace friedel
