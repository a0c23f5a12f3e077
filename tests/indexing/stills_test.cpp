#include <algorithm>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "common/math/random.h"
#include "indexing/lattice.h"
#include "indexing/stills/cell_clusters.h"
#include "indexing/stills/crystal_fit.h"
#include "indexing/stills/still_indexer.h"
#include "integration/stills/ewald_shell.h"

using namespace friedel;
using Catch::Approx;

namespace {

const Mat3 planted_axes = Cell{48, 61, 75, 90, 97, 90}.axes();

Experiment serial_experiment(int frames) {
  Experiment experiment{.beam = {.wavelength = 1}, .scan = {.frame_count = frames}};
  experiment.detector.panels = {
      {.origin = {-80, 80, -160}, .pixel_width = 0.16, .pixel_height = 0.16, .width = 1000, .height = 1000}};
  return experiment;
}

Mat3 planted_basis(int frame) {
  Random random(7, frame);
  return rotation_matrix({random.uniform(-3, 3), random.uniform(-3, 3), random.uniform(-3, 3)}) * inverse(planted_axes);
}

/// On each frame, `own` of the spots within `rocking` radians of the sphere, and `strangers` anywhere.
std::vector<Still> planted_stills(int frames, std::size_t own, int strangers, double rocking = 0.002) {
  const Experiment experiment = serial_experiment(frames);
  const Vec3 s0 = experiment.beam.s0();
  std::vector<Spot> all;
  for (int frame = 0; frame < frames; ++frame) {
    Random random(8, frame);
    std::vector<Spot> spots;
    const auto add = [&](PixelPosition at) {
      spots.push_back({.x = static_cast<float>(at.x + 0.3 * random.normal()),
                       .y = static_cast<float>(at.y + 0.3 * random.normal()),
                       .counts = static_cast<float>(random.uniform(1, 100)),
                       .first_frame = frame});
    };
    near_ewald_sphere(planted_basis(frame), s0, 0.4, 0.4 * rocking, [&](Miller, Vec3 point) {
      if (std::fabs(excitation_error(point, s0)) > rocking * length(point)) return;
      const double z = dot(point, point) / 2;
      const Vec3 turned = std::sqrt(2 * z - z * z) * unit({point.x, point.y, 0}) + Vec3{0, 0, z};
      if (const auto hit = experiment.detector.hit(unit(turned + s0))) add(hit->pixel);
    });
    std::ranges::sort(spots, {}, &Spot::counts);
    spots.resize(std::min(spots.size(), own));
    for (int i = 0; i < strangers; ++i) add({random.uniform(200, 800), random.uniform(200, 800)});
    all.insert(all.end(), spots.begin(), spots.end());
  }
  return find_hits(experiment, all);
}

int index_stills(std::vector<Still>& stills, const Experiment& experiment) {
  Warnings warnings;
  StillIndexer(Backend::cpu(), warnings).index(stills, experiment, {.axes = planted_axes});
  int found = 0;
  for (const Still& still : stills) {
    for (const StillCrystal& crystal : still.crystals) {
      const Mat3 change = inverse(crystal.basis) * planted_basis(still.frame);
      CAPTURE(still.frame, crystal.matches.size(), crystal.evidence);
      for (const Vec3& row : change.rows) CHECK(length(row - to_vec3(indexing::nearest_index(row))) < 0.05);
      ++found;
    }
  }
  return found;
}

}  // namespace

TEST_CASE("The shell about the Ewald sphere has the points that a full search finds") {
  const Mat3 basis = planted_basis(0);
  const Vec3 s0{0, 0, -0.8};
  std::vector<Miller> found, all;
  near_ewald_sphere(basis, s0, 0.2, 0.004, [&](Miller hkl, Vec3) { found.push_back(hkl); });
  for (int code = 0; code < 33 * 33 * 33; ++code) {
    const Miller hkl{code / (33 * 33) - 16, code / 33 % 33 - 16, code % 33 - 16};
    const Vec3 point = basis * to_vec3(hkl);
    if (hkl != Miller{} && length(point) <= 0.2 && std::fabs(excitation_error(point, s0)) < 0.004) all.push_back(hkl);
  }
  CHECK(all.size() > 100);
  std::ranges::sort(found);
  CHECK(found == all);
}

TEST_CASE("Stills index from 30 spots, a third of them strangers, and strangers alone do not") {
  std::vector<Still> sparse = planted_stills(100, 20, 10), random = planted_stills(100, 0, 60);
  CHECK(index_stills(sparse, serial_experiment(100)) >= 95);
  CHECK(index_stills(random, serial_experiment(100)) == 0);
}

TEST_CASE("The detector and the cell refine together from mosaic stills") {
  std::vector<Still> stills = planted_stills(80, 150, 0, 0.006);
  Experiment experiment = serial_experiment(80);
  experiment.set_distance(161);
  experiment.set_beam_centre({500.8, 499.5});
  REQUIRE(index_stills(stills, experiment) >= 78);
  StillModel model{.axes = planted_axes};
  indexing::refine_geometry(stills, false, experiment, model);
  CHECK(experiment.distance() == Approx(160).margin(0.2));
  CHECK(experiment.beam_centre().x == Approx(500).margin(0.1));
  CHECK(indexing::cell_strain(model.axes, planted_axes) < 0.0015);
}

TEST_CASE("Cells cluster whatever their setting and orientation") {
  const Mat3 other = Cell{48, 63, 75, 90, 97, 90}.axes(), swap = Mat3::from_rows({0, 1, 0}, {1, 0, 0}, {0, 0, -1});
  std::vector<Mat3> cells;
  for (int i = 0; i < 30; ++i) {
    const Mat3 cell = (1 + 0.0002 * (i - 15)) * (i % 3 == 0 ? other : planted_axes) * rotation_matrix({0.1 * i, 1, 0});
    cells.push_back(i % 2 == 0 ? cell : swap * cell);
  }
  const std::vector<CellCluster> clusters = cluster_cells(cells, 0.012, 4);
  REQUIRE(clusters.size() == 2);
  CHECK(clusters[0].members.size() == 20);
  CHECK(determinant(clusters[1].axes) == Approx(determinant(other)).epsilon(0.002));
}
