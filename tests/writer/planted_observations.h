#pragma once

#include <gemmi/symmetry.hpp>
#include <string>

#include "common/math/random.h"
#include "common/model/diffraction.h"
#include "common/model/unmerged_data.h"
#include "writer/file_content.h"

namespace friedel::test {

inline Experiment planted_sweep(const Cell& cell, double start, int first_frame_number) {
  const Panel panel{.origin = {-50.3, 52.1, -80}, .pixel_width = 0.2, .pixel_height = 0.2, .width = 500, .height = 520};
  Experiment sweep{.beam = {.direction = unit({0.002, 0.001, -1}), .wavelength = 0.98},
                   .detector = {.panels = {panel}, .width = 500, .height = 520},
                   .goniometer = {{{"omega", {1, 0, 0}}, {"kappa", unit({1, 0.6, 0.4}), start}}},
                   .scan = {start, 1.5, 80, first_frame_number}};
  sweep.crystal = {.basis = rotation_matrix(Vec3{0.4, -0.9, 0.3}) * cell.reciprocal_basis(), .mosaicity = 0.1};
  return sweep;
}

inline void add_passages(UnmergedData& data, const Miller& hkl, float intensity, Random& random) {
  const Experiment& sweep = data.sweeps.back();
  const Vec3 at_zero = sweep.goniometer.rotation(0) * (sweep.crystal->basis * to_vec3(hkl));
  const Vec3 axis = sweep.goniometer.rotation_axis();
  const EwaldCrossings crossings = ewald_crossings(at_zero, sweep.beam.s0(), axis);
  if (!crossings.exist || length(at_zero) > 1 / 2.5) return;
  for (const double angle : {crossings.entering, crossings.leaving}) {
    const double z = std::fmod(math::degrees(angle) - sweep.scan.start + 720, 360) / sweep.scan.step;
    const auto hit = sweep.detector.hit(unit(sweep.beam.s0() + rotate(at_zero, axis, math::sincos(angle))));
    if (z >= sweep.scan.frame_count || !hit) continue;
    const float sigma = std::sqrt(intensity + 25);
    data.observations.push_back({.hkl = hkl,
                                 .intensity = intensity + sigma * static_cast<float>(random.normal()),
                                 .sigma = sigma,
                                 .x = static_cast<float>(hit->pixel.x),
                                 .y = static_cast<float>(hit->pixel.y),
                                 .z = static_cast<float>(z),
                                 .sweep = static_cast<std::uint16_t>(data.sweeps.size() - 1)});
  }
}

/// Noisy observations to 2.5 Å where the geometry puts them, with the absences of screws but not those of the centring.
inline UnmergedData planted_observations(const std::string& space_group = "P 43 21 2",
                                         const Cell& cell = {30, 30, 38, 90, 90, 90}, int sweeps = 1) {
  const gemmi::SpaceGroup& group = gemmi::get_spacegroup_by_name(space_group);
  const gemmi::GroupOps operations = group.operations(), lattice{{gemmi::Op::identity()}, operations.cen_ops};
  const gemmi::ReciprocalAsu asu(&group);
  UnmergedData data{.cell = cell, .space_group = group.xhm()};
  Random noise(5);
  for (int number = 0; number < sweeps; ++number) {
    data.sweeps.push_back(planted_sweep(cell, -20 + 70.0 * number, 11));
    for (int i = 0; i < 33 * 33 * 33; ++i) {
      const Miller hkl{i / (33 * 33) - 16, i / 33 % 33 - 16, i % 33 - 16};
      if (lattice.is_systematically_absent(hkl)) continue;
      const Miller unique = asu.to_asu(hkl, operations).first;
      const double wilson = -math::log(Random(1, (unique[0] * 100 + unique[1]) * 100 + unique[2]).uniform());
      add_passages(data, hkl, operations.is_systematically_absent(hkl) ? 0 : static_cast<float>(2000 * wilson), noise);
    }
  }
  return data;
}

inline std::string bytes_of(const FileContent& file) {
  const auto body = file.body.bytes();
  return file.head + std::string(reinterpret_cast<const char*>(body.data()), body.size()) + file.tail;
}

}  // namespace friedel::test
