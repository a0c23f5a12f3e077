#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <map>

#include "common/math/random.h"
#include "common/model/diffraction.h"
#include "integration/profile/spot_shape.h"
#include "integration/reflection_plan.h"
#include "tests/frames/frames.h"

using namespace friedel;
using Catch::Approx;

namespace {

Experiment triclinic_sweep() {
  Experiment experiment = test::plain_experiment(900, 1100, 80);
  experiment.set_distance(60);
  experiment.goniometer.set_rotation_axis({1, 0.1, -0.05});
  experiment.crystal = Crystal{rotation_matrix({0.3, -1.1, 0.7}) * Cell{17, 23, 29, 83, 101, 95}.reciprocal_basis()};
  return experiment;
}

// Where a photon lands, with the given errors in its scattering and its incident wave vector.
Vec3 trace(const Experiment& experiment, const Prediction& prediction, Vec3 scattering_error, Vec3 beam_error) {
  const Vec3 axis = experiment.goniometer.rotation_axis(), r = prediction.scattering + scattering_error;
  const Vec3 s0 = experiment.beam.s0() + beam_error;
  const EwaldCrossings crossings = ewald_crossings(r, s0, axis);
  const double entering = std::remainder(crossings.entering, 2 * math::pi),
               leaving = std::remainder(crossings.leaving, 2 * math::pi);
  const double turn = std::fabs(entering) < std::fabs(leaving) ? entering : leaving;
  const PixelPosition pixel =
      recorded_position(experiment.detector.panels[0], {}, unit(s0 + rotate(r, axis, math::sincos(turn))));
  return {pixel.x, pixel.y, prediction.z + math::degrees(turn) / experiment.scan.step};
}

}  // namespace

TEST_CASE("The plan has each crossing once, where solving for every reflection puts it") {
  const Experiment experiment = triclinic_sweep();
  std::multimap<Miller, Shoebox> planned;
  for (ReflectionBlock& block : plan_reflections(experiment, {}, {{BlurVariances{1e-7}}}, 1.8)) {
    block.complete();
    for (std::size_t i = 0; i < block.boxes.size(); ++i) {
      if (block.boxes[i].z >= 0 && block.boxes[i].z < 80) planned.emplace(block.reflections[i].hkl, block.boxes[i]);
    }
  }
  std::size_t solved = 0;
  const Vec3 axis = experiment.goniometer.rotation_axis();
  for (int index = 0; index < 35 * 35 * 35; ++index) {
    const Miller hkl{index % 35 - 17, index / 35 % 35 - 17, index / 35 / 35 - 17};
    const Vec3 r = experiment.crystal->basis * to_vec3(hkl);
    const EwaldCrossings crossings = ewald_crossings(r, experiment.beam.s0(), axis);
    if (!crossings.exist || length(r) > 1 / 1.8) continue;
    for (const double turn : {crossings.entering, crossings.leaving}) {
      const double z = std::fmod(math::degrees(turn) + 720, 360) / 0.5;
      const Vec3 ray = unit(experiment.beam.s0() + rotate(r, axis, math::sincos(turn)));
      const auto hit = experiment.detector.hit(ray);
      if (z >= 80 || !hit || std::fabs(zeta(ray, experiment.beam.direction, axis)) < 0.04) continue;
      ++solved;
      const auto [first, last] = planned.equal_range(hkl);
      REQUIRE(std::count_if(first, last, [&](const auto& entry) {
                const Shoebox& box = entry.second;
                return std::fabs(box.z - z) < 0.005 && std::hypot(box.x - hit->pixel.x, box.y - hit->pixel.y) < 0.005;
              }) == 1);
    }
  }
  CHECK(solved > 1000);
  CHECK(planned.size() == solved);
}

TEST_CASE("A sweep with too many reflections is refused before any is predicted") {
  Experiment experiment = triclinic_sweep();
  experiment.crystal = Crystal{Cell{1500, 1500, 1500}.reciprocal_basis()};
  CHECK_THROWS_AS(plan_reflections(experiment, {}, {{BlurVariances{1e-7}}}, 1.5), UsageError);
}

TEST_CASE("A split crystal's other part is a neighbour only if it is too far off for one box") {
  const Experiment experiment = triclinic_sweep();
  const auto neighbours = [&](double degrees) {
    const Crystal other{rotation_matrix({0, 0, 1}, math::radians(degrees)) * experiment.crystal->basis};
    std::size_t count = 0, all = 0;
    for (ReflectionBlock& block : plan_reflections(experiment, {&other, 1}, {{BlurVariances{4e-6}}}, 1.8)) {
      block.complete();
      for (const PlannedReflection& reflection : block.reflections) ++(reflection.correction == 0 ? count : all);
    }
    return static_cast<double>(count) / static_cast<double>(all);
  };
  CHECK(neighbours(1.5) == 0);
  CHECK(neighbours(2.5) > 0.9);
}

TEST_CASE("A spot's covariance is that of photons traced through a mosaic crystal in a divergent beam") {
  const Experiment experiment = triclinic_sweep();
  BlurVariances variances{};
  variances[mosaic] = 4e-6;
  variances[strain] = 1e-6;
  variances[divergence_y] = 0.25e-6;
  const auto predictions = predict(experiment, *experiment.crystal, 10, 14, 1.8);
  const SpotGeometry geometry(experiment);
  Random random(4);
  for (std::size_t i = 0; i < predictions.size(); i += 9) {
    const Prediction& prediction = predictions[i];
    if (std::fabs(geometry.zeta(prediction)) < 0.3) continue;
    const Vec3 centre = trace(experiment, prediction, {}, {}), across = unit(cross({0, 0, 1}, {1, 0.1, 0}));
    Mat3 moments;
    for (int photon = 0; photon < 3000; ++photon) {
      const Vec3 tilt{random.normal(), random.normal(), random.normal()}, other{random.normal(), random.normal()};
      const Vec3 offset = trace(experiment, prediction,
                                2e-3 * cross(tilt, prediction.scattering) + 1e-3 * other.x * prediction.scattering,
                                0.5e-3 * other.y * across) -
                          centre;
      for (int row = 0; row < 3; ++row) moments[row] += (offset[row] / 3000) * offset;
    }
    const Covariance model = geometry.response(prediction).covariance(variances);
    for (int axis = 0; axis < 3; ++axis) CHECK(model[axis] == Approx(moments[axis][axis]).epsilon(0.1));
    CHECK(model[3] == Approx(moments[0][1]).margin(0.08 * std::sqrt(model[0] * model[1])));
    CHECK(model[5] == Approx(moments[1][2]).margin(0.08 * std::sqrt(model[1] * model[2])));
  }
}

TEST_CASE("A shoebox from the laboratory's profile is the one from the response to each blur and drift") {
  Experiment experiment = triclinic_sweep();
  experiment.detector.sensor = {0.45, 4};
  ProfileModel model{{BlurVariances{1e-6, 2e-8, 1e-6,  1e-7, 3e-7, 1e-3, 2e-3, 3e-3, 0.3,   2e-6, 1e-6,
                                    3e-6, 5e-7, -4e-7, 3e-7, 1e-2, 2e-3, 4e-3, 1e-3, -2e-3, 5e-4}}};
  model.drifts_along_scan = {
      Drifts{0.03, -0.02, 0.05, 1e-3, -2e-3, 3e-3, 2e-3, -1e-3, 1e-3, 2e-3, -3e-3, 4e-4, -5e-4, 6e-4}};
  const SpotGeometry geometry(experiment);
  const std::vector<Prediction> predictions = predict(experiment, *experiment.crystal, 60, 66, 1.8);
  REQUIRE(predictions.size() > 20);
  for (const Prediction& prediction : predictions) {
    const BlurResponse response = geometry.response(prediction);
    const Shoebox quick = geometry.shoebox(prediction, model);
    const Shoebox plain =
        geometry.shoebox(response.moved(prediction, model.drifts_at(0)), response.covariance(model.at(0)));
    for (const auto member : {&Shoebox::x, &Shoebox::y, &Shoebox::z, &Shoebox::sigma_z, &Shoebox::x_per_z,
                              &Shoebox::y_per_z, &Shoebox::xx, &Shoebox::xy, &Shoebox::yy})
      CHECK(quick.*member == Approx(plain.*member).epsilon(1e-6).margin(1e-6));
  }
}
