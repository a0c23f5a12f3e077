#include "tools/simulator/photon_tracer.h"

namespace friedel::simulator {
namespace {

constexpr std::size_t quantiles = 1 << 16;

std::vector<float> normal_quantiles() {
  std::vector<float> deviates(quantiles);
  double z = 0;
  for (std::size_t i = quantiles / 2; i < quantiles; ++i) {
    const double probability = (static_cast<double>(i) + 0.5) / quantiles;
    for (double step = 1; std::fabs(step) > 1e-4; z += step) {
      step = (probability - math::normal_cdf(z)) * std::sqrt(2 * math::pi) * math::exp(z * z / 2);
    }
    deviates[i] = static_cast<float>(z);
    deviates[quantiles - 1 - i] = -deviates[i];
  }
  return deviates;
}

/// For angles below 15°, to 1e-5 of the angle.
double small_arcsine(double sine) {
  const double squared = sine * sine;
  return sine * (1 + squared * (1.0 / 6 + squared * (3.0 / 40)));
}

}  // namespace

PhotonTracer::PhotonTracer(const Case& settings, const Experiment& experiment)
    : settings_(settings),
      panel_(experiment.detector.panels[0]),
      thickness_(experiment.detector.sensor.thickness),
      axis_(experiment.goniometer.rotation_axis()),
      normal_deviates_(normal_quantiles()),
      free_paths_(quantiles) {
  for (std::size_t i = 0; i < quantiles; ++i) {
    const double survival = (static_cast<double>(i) + 0.5) / quantiles;
    free_paths_[i] = static_cast<float>(-math::log(survival) / experiment.detector.sensor.attenuation);
  }
}

void PhotonTracer::trace(const Passage& passage, std::vector<Photon>& photons) const {
  const Vec3 normal = panel_.normal(), centre = passage.reciprocal;
  const double mosaicity = math::radians(settings_.mosaicity), divergence = math::radians(settings_.divergence);
  const double frames_per_radian = math::degrees(1) / settings_.width, wave_number = 1 / settings_.wavelength;
  const double side = cross(axis_, centre).z < 0 ? -1 : 1;
  Random random(passage.seed);
  const auto deviates = [&](std::uint64_t bits) {
    return Vec3{normal_deviates_[bits & 0xFFFF], normal_deviates_[bits >> 16 & 0xFFFF], normal_deviates_[bits >> 48]};
  };
  for (std::int64_t i = 0; i < passage.photons; ++i) {
    const Vec3 turn = mosaicity * deviates(random.bits());
    const Vec3 swing = cross(turn, centre);
    const Vec3 point = centre + swing + 0.5 * cross(turn, swing) + block_size_spread * deviates(random.bits());
    const Vec3 spread = deviates(random.bits());
    const double own_wave_number = wave_number * (1 + settings_.bandwidth * spread.z);
    const Vec3 s0 = own_wave_number * unit({divergence * spread.x, divergence * spread.y, -1});

    // The further turn that brings the point onto this photon's sphere solves a cos + b sin = c.
    const Vec3 along = dot(point, axis_) * axis_, across = point - along, ahead = cross(axis_, point);
    const double a = dot(s0, across), b = dot(s0, ahead), c = -dot(point, point) / 2 - dot(s0, along);
    const double norm = a * a + b * b;
    if (norm <= c * c) continue;
    const double root = side * std::sqrt(norm - c * c);
    const double cosine = (a * c - b * root) / norm, sine = (b * c + a * root) / norm;
    const double z = passage.z + frames_per_radian * small_arcsine(sine);
    if (cosine < 0.966 || z < passage.first_frame || z >= settings_.frames) continue;

    const Vec3 ray = (s0 + along + cosine * across + sine * ahead) / own_wave_number;
    const std::uint64_t bits = random.bits();
    const Vec3 source = settings_.crystal_mm * deviates(bits);
    const double steepness = dot(ray, normal), in_sensor = free_paths_[bits >> 32 & 0xFFFF];
    if (steepness <= 0 || in_sensor * steepness >= thickness_) continue;
    const double path = dot(panel_.origin - source, normal) / steepness + in_sensor;
    const PixelPosition pixel = panel_.pixel_position(source + path * ray);
    if (!panel_.contains(pixel)) continue;
    photons.push_back({static_cast<std::int32_t>(z),
                       static_cast<std::uint32_t>(pixel.y) * panel_.width + static_cast<std::uint32_t>(pixel.x)});
  }
}

}  // namespace friedel::simulator
