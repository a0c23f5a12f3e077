#include "indexing/stills/crystal_fit.h"

#include "common/math/quick_fit.h"
#include "indexing/lattice.h"
#include "indexing/stills/crystal_equations.h"

namespace friedel::indexing {
namespace {

// A search tries about e^20 orientations, and the fit of nine parameters gains some more by chance. The spots of
// another lattice are not at random either: a wrong cell, blurred enough, gains about 1 from each, a true one 3 to 9.
constexpr double least_evidence = 30, least_evidence_per_match = 1.4;
constexpr std::size_t fewest_matches = 10;
constexpr double least_share = 0.12, largest_strain = 0.04;

using CrystalFit = QuickFit<crystal_parameters>;

void add_point(CrystalFit& fit, const StillPoint& point, Vec3 lattice_point, Vec3 sigmas, double weight) {
  for (int i = 0; i < 3; ++i) {
    fit.add(crystal_gradient<crystal_parameters>(point, i), dot(point.directions[i], point.position - lattice_point),
            weight / math::square(sigmas[i]));
  }
}

bool step(CrystalFit& requests, const StillModel& model, Mat3& basis) {
  SmallFit<crystal_parameters> fit = requests.sums();
  const Mat3 strain = strain_against(basis, model.axes);
  for (int i = 0; i < 3; ++i) fit.restrain(i, 0, 0.05);
  for (int i = 0; i < 6; ++i) fit.restrain(3 + i, -strain[strain_pairs[i][0]][strain_pairs[i][1]], model.cell_spread);
  const auto shifts = fit.solve();
  if (!shifts) return false;
  const double* shift = shifts->data();
  basis = rotation_matrix({shift[0], shift[1], shift[2]}) * (Mat3::identity() + strain_matrix(shift + 3)) * basis;
  return determinant(basis) > 0;
}

/// Judges points by their indices alone, and takes in more of them as the orientation improves.
bool approach(std::span<const StillPoint> points, const StillModel& model, Mat3& basis) {
  const double sigma = 0.06 * math::cbrt(determinant(basis));
  for (const std::size_t count : {48, 64, 96, 160, 320}) {
    const Mat3 axes = inverse(basis);
    CrystalFit fit;
    for (const StillPoint& point : points.first(std::min(count, points.size()))) {
      const Vec3 index = axes * point.position, whole = to_vec3(nearest_index(index));
      const double nearness = 1 - dot(index - whole, index - whole) / math::square(count < 90 ? 0.4 : 0.3);
      if (nearness > 0) add_point(fit, point, basis * whole, {sigma, sigma, 2 * sigma}, nearness * nearness);
    }
    if (!step(fit, model, basis)) return false;
  }
  return true;
}

/// A wrong orientation can share one plane of reflections with the true one.
bool spans_space(const std::vector<SpotMatch>& matches) {
  Vec3 mean;
  for (const SpotMatch& match : matches) mean += to_vec3(match.hkl) / static_cast<double>(matches.size());
  Mat3 spread;
  for (const SpotMatch& match : matches) {
    const Vec3 index = to_vec3(match.hkl) - mean;
    for (int row = 0; row < 3; ++row) spread[row] += index[row] * index;
  }
  return determinant(spread) > 0.5;
}

bool match_points(std::span<const StillPoint> points, double share, StillCrystal& crystal) {
  const Mat3 axes = inverse(crystal.basis);
  const double chance = determinant(axes);
  crystal.matches.clear();
  crystal.evidence = crystal.squared_px = 0;
  for (const StillPoint& point : points) {
    const Miller hkl = nearest_index(axes * point.position);
    const PointError error(point, crystal.basis * to_vec3(hkl), crystal.scatter);
    const double odds = hkl == Miller{} ? 0 : share * error.density() / ((1 - share) * chance);
    crystal.evidence += math::log((1 - share) * (1 + odds));
    if (odds < 1 || error.chi_squared > 60) continue;
    crystal.matches.push_back({point.spot, hkl});
    crystal.squared_px +=
        math::square(error.offset.x / point.radial_pixel) + math::square(error.offset.y / point.across_pixel);
  }
  const double needed = least_evidence + least_evidence_per_match * static_cast<double>(crystal.matches.size());
  return crystal.evidence > needed && crystal.matches.size() >= fewest_matches && share > least_share &&
         spans_space(crystal.matches);
}

}  // namespace

StillPoint::StillPoint(const Experiment& experiment, const Spot& seen, int number) : spot(number) {
  const PixelPosition pixel{seen.x, seen.y};
  const Panel& panel = experiment.detector.panels[experiment.detector.panel_at(pixel)];
  const Vec3 ray = ray_through(panel, experiment.detector.sensor, experiment.detector.shifts.corrected(pixel));
  position = ray / experiment.beam.wavelength - experiment.beam.s0();
  inverse_d = length(position);
  const Vec3 radial = position / inverse_d, across = unit(cross(ray, experiment.beam.direction));
  directions = Mat3::from_rows(radial, across, cross(radial, across));
  across_pixel = panel.pixel_width / (length(panel.lab_position(pixel)) * experiment.beam.wavelength);
  radial_pixel = across_pixel * dot(ray, panel.normal()) * length(cross(radial, ray));
}

std::vector<StillPoint> points_of(const Experiment& experiment, const Still& still) {
  std::vector<StillPoint> points;
  points.reserve(still.spots.size());
  for (int i = 0; i < std::ssize(still.spots); ++i) {
    const StillPoint point(experiment, still.spots[i], i);
    if (point.inverse_d > point.across_pixel && point.radial_pixel > 0) points.push_back(point);
  }
  return points;
}

double cell_strain(const Mat3& axes, const Mat3& reference) {
  const Mat3 strain = strain_against(inverse(reference), axes), squared = strain * strain;
  // The fourth root of the sum of the eigenvalues' fourth powers.
  return std::sqrt(std::sqrt(dot(squared[0], squared[0]) + dot(squared[1], squared[1]) + dot(squared[2], squared[2])));
}

// Expectation and maximisation, for a mixture of the lattice's spots and strangers that lie anywhere.
bool polish_crystal(std::span<const StillPoint> points, const StillModel& model, int rounds, StillCrystal& crystal) {
  constexpr double borrowed = 4;  // The weight, in spots, of the scatter that all crystals share
  double share = 0.5;
  for (int round = 0; round < rounds; ++round) {
    const Mat3 axes = inverse(crystal.basis);
    const double chance = (1 - share) * determinant(axes);
    CrystalFit fit;
    double members = 0;
    Vec3 squares;
    for (const StillPoint& point : points) {
      const Vec3 lattice_point = crystal.basis * to_vec3(nearest_index(axes * point.position));
      const PointError error(point, lattice_point, crystal.scatter);
      const double density = share * error.density(), membership = density / (density + chance);
      if (membership < 0.02) continue;
      members += membership;
      const double weight = membership * error.weight();
      for (int i = 0; i < 3; ++i) squares[i] += weight * math::square(error.offset[i] / error.sigmas[i]);
      add_point(fit, point, lattice_point, error.sigmas, weight);
    }
    if (members < 5 || !step(fit, model, crystal.basis)) return false;
    share = std::min(members / static_cast<double>(points.size()), 0.98);
    const auto update = [&](double& sigma, double sum, double usual, double least, double most) {
      const double variance = (sum * sigma * sigma + borrowed * usual * usual) / (members - 3 + borrowed);
      sigma = std::clamp(std::sqrt(variance), least, most);
    };
    update(crystal.scatter.radial, squares.x, model.scatter.radial, 0.05, 4);
    update(crystal.scatter.across, squares.y, model.scatter.across, 0.05, 4);
    update(crystal.scatter.width.angle, squares.z, model.scatter.width.angle, 2e-5, 0.02);
  }
  return match_points(points, share, crystal) && cell_strain(inverse(crystal.basis), model.axes) < largest_strain;
}

std::optional<StillCrystal> fit_crystal(std::span<const StillPoint> points, const Mat3& axes, const StillModel& model) {
  if (!(determinant(axes) > 0)) return std::nullopt;
  StillCrystal crystal{inverse(axes), model.scatter};
  if (!approach(points, model, crystal.basis)) return std::nullopt;
  crystal.scatter.radial *= 2;
  crystal.scatter.across *= 2;
  if (!polish_crystal(points, model, 5, crystal)) return std::nullopt;

  // A cell that is nearly more symmetric can settle, under strain, in the wrong one of its settings.
  const Mat3 found = inverse(crystal.basis);
  const double strain = cell_strain(found, model.axes);
  if (strain < 0.003) return crystal;
  const std::optional<Mat3> change = matching_change(found, model.axes);
  if (!change || cell_strain(*change * found, model.axes) > 0.7 * strain) return crystal;
  StillCrystal other{inverse(*change * found), crystal.scatter};
  return polish_crystal(points, model, 2, other) ? other : crystal;
}

}  // namespace friedel::indexing
