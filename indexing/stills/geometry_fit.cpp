#include "common/math/quantile.h"
#include "common/parallel.h"
#include "indexing/stills/crystal_equations.h"

// The shared parameters are the detector's shift (3) and tilt (2), and the mean cell's strain (6). A wrong distance
// mimics a strain along the beam, so it is the crystals' agreement on one cell, in all orientations, that fixes it.
namespace friedel::indexing {
namespace {

constexpr int detector_parameters = 5, shared_parameters = detector_parameters + 6;
constexpr int all_parameters = crystal_parameters + shared_parameters;
constexpr double probe_step = 1e-4;

using SharedFit = SmallFit<shared_parameters>;

/// Shifts are in units of the distance. A turn about the beam is left out, as the crystals would follow it.
Experiment moved(Experiment experiment, const double* shifts) {
  const Vec3 z = experiment.beam.direction, x = perpendicular(z), y = cross(z, x);
  const double distance = experiment.distance();
  const Vec3 pivot = experiment.detector.panels[experiment.central_panel()].lab_position(experiment.beam_centre());
  const Mat3 tilt = rotation_matrix(shifts[3] * x + shifts[4] * y);
  for (Panel& panel : experiment.detector.panels) {
    panel.origin = pivot + tilt * (panel.origin - pivot) + distance * (shifts[0] * x + shifts[1] * y + shifts[2] * z);
    panel.fast = tilt * panel.fast;
    panel.slow = tilt * panel.slow;
  }
  return experiment;
}

void restrain_cell(SmallFit<all_parameters>& fit, const Mat3& basis, const StillModel& model) {
  const Mat3 strain = strain_against(basis, model.axes), turn = basis * model.axes;
  std::array<Mat3, 6> in_laboratory;
  for (int j = 0; j < 6; ++j) {
    double components[6] = {};
    components[j] = 1;
    in_laboratory[j] = turn * strain_matrix(components) * transpose(turn);
  }
  for (int i = 0; i < 6; ++i) {
    const auto [row, column] = strain_pairs[i];
    std::array<double, all_parameters> gradient{};
    gradient[3 + i] = 1;
    for (int j = 0; j < 6; ++j) gradient[all_parameters - 6 + j] = -in_laboratory[j][row][column];
    fit.add(gradient, -strain[row][column], 1 / math::square(model.cell_spread));
  }
}

/// Adds what is left of one crystal's equations once its own parameters have taken their best values.
void eliminate_crystal(const SmallFit<all_parameters>& fit, SharedFit& shared) {
  const auto own = invert_symmetric(fit.corner(crystal_parameters));
  if (!own) return;
  for (int i = 0; i < shared_parameters; ++i) {
    const auto& row = fit.matrix[crystal_parameters + i];
    shared.right_side[i] += fit.right_side[crystal_parameters + i];
    for (int j = 0; j <= i; ++j) shared.matrix[i][j] += row[crystal_parameters + j];
    for (int a = 0; a < crystal_parameters; ++a) {
      double follows = 0;
      for (int b = 0; b < crystal_parameters; ++b) follows += row[b] * (*own)(std::max(a, b), std::min(a, b));
      shared.right_side[i] -= follows * fit.right_side[a];
      for (int j = 0; j <= i; ++j) shared.matrix[i][j] -= follows * fit.matrix[crystal_parameters + j][a];
    }
  }
}

SharedFit equations_of(const Still& still, const Experiment& experiment, std::span<const Experiment> probes,
                       const StillModel& model) {
  constexpr std::size_t most_spots = 150;
  SharedFit shared;
  for (const StillCrystal& crystal : still.crystals) {
    SmallFit<all_parameters> fit;
    for (std::size_t m = 0; m < crystal.matches.size(); m += crystal.matches.size() / most_spots + 1) {
      const Spot& spot = still.spots[crystal.matches[m].spot];
      if (spot.clipped != 0) continue;
      const StillPoint point(experiment, spot, 0);
      const Vec3 lattice_point = crystal.basis * to_vec3(crystal.matches[m].hkl);
      const PointError error(point, lattice_point, crystal.scatter);
      std::array<Vec3, detector_parameters> moves;
      for (int p = 0; p < detector_parameters; ++p) {
        moves[p] = (probes[p].scattering_vector({spot.x, spot.y}) - point.position) / probe_step;
      }
      for (int i = 0; i < 3; ++i) {
        auto gradient = crystal_gradient<all_parameters>(point, i);
        for (int p = 0; p < detector_parameters; ++p) {
          gradient[crystal_parameters + p] = -dot(point.directions[i], moves[p]);
        }
        fit.add(gradient, error.offset[i], error.weight() / math::square(error.sigmas[i]));
      }
    }
    restrain_cell(fit, crystal.basis, model);
    eliminate_crystal(fit, shared);
  }
  return shared;
}

void step_shared(std::span<const Still> stills, bool keep_distance, Experiment& experiment, StillModel& model) {
  std::vector<Experiment> probes;
  for (int p = 0; p < detector_parameters; ++p) {
    double shifts[detector_parameters] = {};
    shifts[p] = probe_step;
    probes.push_back(moved(experiment, shifts));
  }
  std::vector<SharedFit> parts(stills.size());
  parallel_for(parts.size(), [&](std::size_t i) { parts[i] = equations_of(stills[i], experiment, probes, model); });
  SharedFit total;
  for (const SharedFit& part : parts) {
    for (int i = 0; i < shared_parameters; ++i) {
      total.right_side[i] += part.right_side[i];
      for (int j = 0; j <= i; ++j) total.matrix[i][j] += part.matrix[i][j];
    }
  }
  for (int i = 0; i < shared_parameters; ++i) {
    total.restrain(i, 0, i == 2 && keep_distance ? 1e-8 : i < detector_parameters ? 0.003 : 0.03);
  }
  if (const auto shifts = total.solve()) {
    experiment = moved(experiment, shifts->data());
    model.axes = model.axes * inverse(Mat3::identity() + strain_matrix(shifts->data() + detector_parameters));
  }
}

/// The knee that makes the spots' distances from the Ewald sphere likeliest, with each crystal's own angle.
double likeliest_knee(std::span<const Still> stills, const Experiment& experiment) {
  constexpr std::array knees{0.03, 0.06, 0.1, 0.15, 0.25, 0.4, 0.8, 2.0};
  std::array<double, knees.size()> costs{};
  for (const Still& still : stills.first(std::min<std::size_t>(stills.size(), 64))) {
    for (const StillCrystal& crystal : still.crystals) {
      for (std::size_t k = 0; k < knees.size(); ++k) {
        double sum = 0;
        for (const SpotMatch& match : crystal.matches) {
          const Vec3 point = crystal.basis * to_vec3(match.hkl);
          const double width = RockingWidth{1, knees[k]}.at(length(point));
          sum += std::fabs(excitation_error(point, experiment.beam.s0())) / width;
          costs[k] += math::log(width);
        }
        costs[k] += static_cast<double>(crystal.matches.size()) * math::log(sum);
      }
    }
  }
  return knees[std::ranges::min_element(costs) - costs.begin()];
}

void learn_scatter(std::span<Still> stills, const Experiment& experiment, StillModel& model) {
  constexpr double typical_inverse_d = 0.25;
  const double knee = likeliest_knee(stills, experiment);
  std::vector<double> radial, across, angles, strains;
  for (Still& still : stills) {
    for (StillCrystal& crystal : still.crystals) {
      RockingWidth& width = crystal.scatter.width;
      width = {width.at(typical_inverse_d) / RockingWidth{1, knee}.at(typical_inverse_d), knee};
      radial.push_back(crystal.scatter.radial);
      across.push_back(crystal.scatter.across);
      angles.push_back(width.angle);
      strains.push_back(cell_strain(inverse(crystal.basis), model.axes));
    }
  }
  if (angles.empty()) return;
  model.scatter = {median_of(radial), median_of(across), {median_of(angles), knee}};
  if (strains.size() >= 3) model.cell_spread = std::clamp(median_of(strains), 0.001, 0.01);
}

}  // namespace

void refine_geometry(std::span<Still> stills, bool keep_distance, Experiment& experiment, StillModel& model) {
  for (int round = 0; round < 3; ++round) {
    step_shared(stills, keep_distance, experiment, model);
    parallel_for(stills.size(), [&](std::size_t i) {
      if (stills[i].crystals.empty()) return;
      const std::vector<StillPoint> points = points_of(experiment, stills[i]);
      std::vector<StillCrystal> kept;
      for (StillCrystal& crystal : stills[i].crystals) {
        if (polish_crystal(points, model, 2, crystal)) kept.push_back(std::move(crystal));
      }
      stills[i].crystals = std::move(kept);
    });
    learn_scatter(stills, experiment, model);
  }
}

}  // namespace friedel::indexing
