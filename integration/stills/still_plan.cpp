#include "integration/stills/still_plan.h"

#include <ranges>

#include "common/math/quantile.h"
#include "common/parallel.h"
#include "integration/stills/ewald_shell.h"

namespace friedel {
namespace {

/// Reflections are measured to this many rocking widths from the Ewald sphere.
constexpr double rocking_reach = 2.8;
constexpr std::size_t stills_in_block = 16;

/// From the middle of a frame, all of a reflection falls on it.
constexpr float sigma_z = 0.01F;

struct StillPrediction {
  DetectorHit hit;
  Vec3 ray;
  double across_x, across_y;  ///< The direction in the image at right angles to the radius
  double sensor_variance;     ///< Along the radius, in pixels², from the depth at which photons are absorbed
};

/// The mosaic blocks that diffract are those which the shortest turn puts on the sphere.
std::optional<StillPrediction> predict_still(const Experiment& experiment, Vec3 point) {
  const Vec3 beam = experiment.beam.direction, across = cross(beam, point);
  const double cosine = 1 - math::square(experiment.beam.wavelength) * dot(point, point) / 2;
  if (!(cosine > -1 && dot(across, across) > 0)) return std::nullopt;
  const Vec3 ray = cosine * beam + std::sqrt(1 - cosine * cosine) * unit(cross(across, beam));
  const std::optional<DetectorHit> hit = experiment.detector.hit(ray);
  if (!hit) return std::nullopt;
  const Panel& panel = experiment.detector.panels[hit->panel];
  const Vec3 in_image = unit({dot(across, panel.fast), dot(across, panel.slow), 0});
  const double incidence = dot(ray, panel.normal());
  return StillPrediction{*hit, ray, in_image.x, in_image.y,
                         std::max(experiment.detector.sensor.path_variance(incidence), 0.0) *
                             (1 - incidence * incidence) / math::square(panel.pixel_width)};
}

/// Variances in pixels² about the predicted place, without the sensor's.
struct Shape {
  double inverse_d = 0, radial = 1, across = 1;
};

std::optional<Shape> measure_shape(const Experiment& experiment, const Spot& spot, Vec3 point) {
  const double cut = (3 * std::sqrt(spot.background) + 1) / spot.peak;
  const auto at = predict_still(experiment, point);
  if (!at || spot.clipped != 0 || !(cut > 0 && cut < 0.3)) return std::nullopt;
  // A Gaussian that is cut off at that share of its peak keeps this share of its variance.
  const double kept = 1 + cut * math::log(cut) / (1 - cut);
  const auto variance = [&](double x, double y) {
    const double miss = x * (spot.x - at->hit.pixel.x) + y * (spot.y - at->hit.pixel.y);
    return (x * x * spot.xx + 2 * x * y * spot.xy + y * y * spot.yy) / kept - 1.0 / 12 + miss * miss;
  };
  return Shape{length(point), variance(at->across_y, -at->across_x) - at->sensor_variance,
               variance(at->across_x, at->across_y)};
}

/// The spots' shape in rings of resolution.
class RingShapes {
 public:
  RingShapes(const Experiment& experiment, std::span<const Still> stills) {
    std::vector<Shape> seen =
        concatenate(map_blocks(stills.size(), stills.size() / 256 + 1, [&](std::size_t s, std::size_t) {
          std::vector<Shape> shapes;
          for (const StillCrystal& crystal : stills[s].crystals) {
            for (const SpotMatch& match : crystal.matches) {
              const Vec3 point = crystal.basis * to_vec3(match.hkl);
              if (const auto shape = measure_shape(experiment, stills[s].spots[match.spot], point))
                shapes.push_back(*shape);
            }
          }
          return shapes;
        }));
    std::ranges::stable_sort(seen, {}, &Shape::inverse_d);
    const std::size_t count = std::clamp<std::size_t>(seen.size() / 60, 1, 8);
    for (std::size_t ring = 0; ring < count; ++ring) {
      const auto typical = [&](double Shape::* member) {
        std::vector<double> values;
        for (std::size_t i = seen.size() * ring / count; i < seen.size() * (ring + 1) / count; ++i) {
          values.push_back(seen[i].*member);
        }
        return median_of(values, 1);
      };
      // Crystals differ, and a profile that is too narrow loses more than one that is too wide.
      const auto widened = [](double variance) { return std::clamp(1.15 * variance, 0.1, 100.0); };
      rings_.push_back(
          {typical(&Shape::inverse_d), widened(typical(&Shape::radial)), widened(typical(&Shape::across))});
    }
  }

  Shape at(double inverse_d) const {
    const auto after = std::ranges::upper_bound(rings_, inverse_d, {}, &Shape::inverse_d);
    if (after == rings_.begin()) return *after;
    const Shape& before = after[-1];
    if (after == rings_.end()) return before;
    const double share = (inverse_d - before.inverse_d) / (after->inverse_d - before.inverse_d);
    return {inverse_d, before.radial + share * (after->radial - before.radial),
            before.across + share * (after->across - before.across)};
  }

 private:
  std::vector<Shape> rings_;
};

void add_crystal(ReflectionBlock& block, const Experiment& experiment, const RingShapes& shapes, const Still& still,
                 int frame, std::uint8_t lattice, double d_min) {
  const StillCrystal& crystal = still.crystals[lattice];
  const Vec3 s0 = experiment.beam.s0();
  const RockingWidth& width = crystal.scatter.width;

  near_ewald_sphere(crystal.basis, s0, 1 / d_min, rocking_reach * width.at(1 / d_min), [&](Miller hkl, Vec3 point) {
    const double inverse_d = length(point);
    if (std::fabs(excitation_error(point, s0)) > rocking_reach * width.at(inverse_d)) return;
    const auto at = predict_still(experiment, point);
    if (!at) return;
    const Shape shape = shapes.at(inverse_d);
    const double radial = shape.radial + at->sensor_variance, x = at->across_x, y = at->across_y;
    const Panel& panel = experiment.detector.panels[at->hit.panel];
    block.boxes.push_back({.x = static_cast<float>(at->hit.pixel.x),
                           .y = static_cast<float>(at->hit.pixel.y),
                           .z = static_cast<float>(frame) + 0.5F,
                           .sigma_z = sigma_z,
                           .xx = static_cast<float>(x * x * shape.across + y * y * radial),
                           .xy = static_cast<float>(x * y * (shape.across - radial)),
                           .yy = static_cast<float>(y * y * shape.across + x * x * radial),
                           .first_frame = frame,
                           .last_frame = frame,
                           .panel = {panel.first_column, panel.first_row, panel.first_column + panel.width,
                                     panel.first_row + panel.height}});
    const double recorded = experiment.beam.polarisation_factor(at->ray) *
                            experiment.detector.sensor.efficiency(dot(at->ray, panel.normal()));
    block.reflections.push_back(
        {hkl, static_cast<float>(1 / std::max(recorded, 0.01)), static_cast<float>(inverse_d), lattice});
  });
}

}  // namespace

ReflectionPlan plan_stills(const Experiment& experiment, std::span<const Still> stills, double d_min) {
  const RingShapes shapes(experiment, stills);
  ReflectionPlan plan((stills.size() + stills_in_block - 1) / stills_in_block);
  parallel_blocks(stills.size(), stills_in_block, [&](std::size_t begin, std::size_t end) {
    ReflectionBlock& block = plan[begin / stills_in_block];
    for (std::size_t s = begin; s < end; ++s) {
      for (std::size_t c = 0; c < stills[s].crystals.size(); ++c) {
        add_crystal(block, experiment, shapes, stills[s], static_cast<int>(s), static_cast<std::uint8_t>(c), d_min);
      }
    }
    block.sums.resize(block.boxes.size());
    block.last_frame = static_cast<int>(end) - 1;
  });
  return plan;
}

void collect_shots(std::span<const Still> stills, const Measurements& measured, std::vector<Shot>& shots,
                   HostArray<Partial>& partials) {
  const Observations& observations = measured.observations;
  partials.resize(observations.size());
  for_each_item(partials.size(), [&](std::size_t i) {
    const Observation& seen = observations[i];
    const auto index = [&](int axis) { return static_cast<std::int16_t>(seen.hkl[axis]); };
    partials[i] = {index(0),
                   index(1),
                   index(2),
                   seen.flags,
                   seen.intensity,
                   seen.background_variance,
                   seen.variance_per_intensity,
                   seen.x,
                   seen.y,
                   seen.correction,
                   seen.background};
  });
  std::size_t first = 0;
  for (std::size_t s = 0; s < stills.size(); ++s) {
    for (std::size_t c = 0; c < stills[s].crystals.size(); ++c) {
      const auto is_own = [&](std::size_t i) {
        return static_cast<std::size_t>(observations[i].z) == s && measured.lattices[i] == c;
      };
      const auto rest = std::views::iota(first, observations.size());
      const StillCrystal& crystal = stills[s].crystals[c];
      Shot& shot = shots.emplace_back(
          Shot{.basis = crystal.basis, .width = crystal.scatter.width, .frame = stills[s].frame, .first = first});
      shot.count = std::ranges::partition_point(rest, is_own) - rest.begin();
      first += shot.count;
    }
  }
}

}  // namespace friedel
