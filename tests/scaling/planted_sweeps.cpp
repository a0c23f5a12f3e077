#include "tests/scaling/planted_sweeps.h"

#include <gemmi/symmetry.hpp>

#include "common/math/random.h"
#include "common/model/diffraction.h"
#include "common/parallel.h"

namespace friedel::test {
namespace {

class Truth {
 public:
  explicit Truth(const PlantedSweeps& planted)
      : planted_(planted),
        group_(gemmi::get_spacegroup_by_name(planted.space_group)),
        operations_(group_.operations()),
        asu_(&group_),
        basis_(planted.cell.reciprocal_basis()) {}

  double inverse_d_squared(const Miller& hkl) const { return math::square(length(basis_ * to_vec3(hkl))); }

  double operator()(const Miller& observed, double change = 0) const {
    const auto [hkl, isym] = asu_.to_asu(observed, operations_);
    if (operations_.is_systematically_absent(hkl)) return 0;
    Random random(planted_.seed, (hkl[0] * 1000 + hkl[1]) * 1000 + hkl[2]);
    double real = random.normal(), imaginary = random.normal();
    if (change > 0) {
      Random other(planted_.seed + 77, (hkl[0] * 1000 + hkl[1]) * 1000 + hkl[2]);
      for (double* part : {&real, &imaginary})
        *part = std::sqrt(1 - change) * *part + std::sqrt(change) * other.normal();
    }
    if (operations_.is_reflection_centric(hkl)) {
      imaginary = real;
    } else {
      const double signed_share = isym % 2 == 1 ? planted_.anomalous : -planted_.anomalous;
      real += signed_share * random.normal();
      imaginary += signed_share * random.normal();
    }
    const Vec3 s = basis_ * to_vec3(hkl);
    const double further = dot(planted_.anisotropy, {s.x * s.x, s.y * s.y, s.z * s.z});
    return planted_.photons * operations_.epsilon_factor_without_centering(hkl) *
           math::exp(-(planted_.wilson_b * inverse_d_squared(hkl) + further) / 2) *
           (real * real + imaginary * imaginary) / 2;
  }

 private:
  const PlantedSweeps& planted_;
  const gemmi::SpaceGroup& group_;
  gemmi::GroupOps operations_;
  gemmi::ReciprocalAsu asu_;
  Mat3 basis_;
};

void observe_reflection(const PlantedSweeps& planted, const Truth& truth, const Experiment& sweep, int number,
                        const Miller& hkl, Random& random, Observations& observations) {
  const Vec3 vector = sweep.crystal->basis * to_vec3(hkl), axis{1, 0, 0};
  if (dot(vector, vector) * planted.d_min * planted.d_min > 1) return;
  const EwaldCrossings crossings = ewald_crossings(vector, sweep.beam.s0(), axis);
  if (!crossings.exist) return;
  for (int passage = 0; passage < 2 * std::ceil(planted.frames * planted.step / 360); ++passage) {
    const double angle = passage % 2 == 0 ? crossings.entering : crossings.leaving;
    const int turn = passage / 2;
    const double z = (std::fmod(math::degrees(angle) + 720, 360) + 360 * turn) / planted.step;
    if (z >= planted.frames) continue;
    const Vec3 ray = unit(rotate(sweep.beam.s0(), axis, math::sincos(-angle)) + vector);
    const double logarithm = planted.scale_wave * math::sin(2 * angle + 1) -
                             planted.decay_b * z / planted.frames * dot(vector, vector) / 2 +
                             planted.absorption * (ray.x * ray.y + ray.x * ray.x);
    Observation observation{.hkl = hkl, .z = static_cast<float>(z), .sweep = static_cast<std::uint16_t>(number)};
    const double intensity = truth(hkl, planted.change ? planted.change(number, z / planted.frames) : 0);
    double mean = intensity * planted.sweep_scales[number] * math::exp(logarithm);
    mean *= std::max(1 + planted.proportional_error * random.normal(), 0.0);
    if (planted.fault) mean *= planted.fault(observation);
    const double counts = static_cast<double>(random.poisson(mean + planted.background));
    observation.intensity = static_cast<float>(mean + planted.counting_error * (counts - planted.background - mean));
    observation.background_variance = static_cast<float>(planted.background);
    observation.variance_per_intensity = 1;
    observation.sigma = static_cast<float>(std::sqrt(planted.background + std::max(observation.intensity, 0.0F)));
    observation.background = static_cast<float>(planted.background / 30);
    observations.push_back(observation);
  }
}

}  // namespace

double PlantedSweeps::true_intensity(const Miller& hkl, double changed_by) const {
  return Truth(*this)(hkl, changed_by);
}

UnmergedData PlantedSweeps::observe() const {
  const Truth truth(*this);
  UnmergedData data{.cell = cell};
  const int h_max = static_cast<int>(cell.a / d_min), k_max = static_cast<int>(cell.b / d_min);
  const int l_max = static_cast<int>(cell.c / d_min);
  for (int number = 0; number < static_cast<int>(sweep_scales.size()); ++number) {
    Experiment sweep{.beam = {.wavelength = std::min(1.0, d_min)}, .scan = {0, step, frames}};
    sweep.crystal =
        Crystal{rotation_matrix(Vec3{0.4 + number, 0.7 * seed, 0.3 - 2 * number}) * cell.reciprocal_basis()};
    const auto planes = map_blocks(2 * h_max + 1, 1, [&](std::size_t plane, std::size_t) {
      Random random(seed + 1000 * (number + 1), plane);
      Observations observations;
      for (int k = -k_max; k <= k_max; ++k) {
        for (int l = -l_max; l <= l_max; ++l) {
          observe_reflection(*this, truth, sweep, number, {static_cast<int>(plane) - h_max, k, l}, random,
                             observations);
        }
      }
      return observations;
    });
    for (const auto& plane : planes) data.observations.insert(data.observations.end(), plane.begin(), plane.end());
    data.sweeps.push_back(sweep);
  }
  return data;
}

Agreement compare_with_truth(const PlantedSweeps& planted, const MergedData& merged) {
  struct Point {
    double truth, value, sigma, inverse_d_squared;
  };
  const Truth truth(planted);
  std::vector<Point> points;
  std::vector<std::size_t> pairs;
  for (const MergedReflection& of : merged.reflections) {
    if (!of.centric && of.count_plus > 0 && of.count_minus > 0) pairs.push_back(points.size());
    const auto add = [&](const Measurement& measured, const Miller& hkl) {
      points.push_back({truth(hkl), measured.value, measured.sigma, truth.inverse_d_squared(hkl)});
    };
    if (of.count_plus > 0) add(of.intensity_plus, of.hkl);
    if (of.count_minus > 0) add(of.intensity_minus, {-of.hkl[0], -of.hkl[1], -of.hkl[2]});
  }

  double w = 0, x = 0, y = 0, xx = 0, xy = 0;
  for (const Point& point : points) {
    if (point.value < 10 * point.sigma || point.truth <= 0) continue;
    const double weight = math::square(point.value / point.sigma), ratio = math::log(point.truth / point.value);
    w += weight;
    x += weight * point.inverse_d_squared;
    y += weight * ratio;
    xx += weight * math::square(point.inverse_d_squared);
    xy += weight * point.inverse_d_squared * ratio;
  }
  const double slope = (w * xy - x * y) / (w * xx - x * x), offset = (y - slope * x) / w;

  Agreement agreement;
  double total = 0, weak = 0, true_squares = 0;
  for (Point& point : points) {
    const double factor = math::exp(offset + slope * point.inverse_d_squared);
    point.value *= factor;
    const double error = point.value - point.truth, z = error / (factor * point.sigma);
    agreement.r += std::fabs(error);
    agreement.z_rms += z * z;
    total += point.truth;
    if (point.truth * point.truth * 8 > planted.background) continue;
    agreement.weak_bias += z;
    weak += 1;
  }
  for (const std::size_t plus : pairs) {
    const double difference = points[plus].truth - points[plus + 1].truth;
    agreement.anomalous_slope += difference * (points[plus].value - points[plus + 1].value);
    true_squares += difference * difference;
  }
  return {agreement.r / total, std::sqrt(agreement.z_rms / static_cast<double>(points.size())),
          agreement.weak_bias / weak, agreement.anomalous_slope / true_squares};
}

}  // namespace friedel::test
