#include "integration/profile/patches.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/parallel.h"
#include "integration/engine/slice.h"

namespace friedel {
namespace {

/// Of the first model's variances. The spot finder sees neither tails nor the weaker pieces of a split spot.
constexpr double room_to_grow = 2;
/// In all patches together: 64 MB.
constexpr std::size_t most_pixels = std::size_t{1} << 24;

/// The steps to the nearest lattice points, shortest first.
std::vector<Miller> nearest_steps(const Mat3& basis) {
  constexpr int furthest = 6;
  constexpr std::size_t most = 48;
  std::vector<std::pair<double, Miller>> all;
  for (int h = -furthest; h <= furthest; ++h) {
    for (int k = -furthest; k <= furthest; ++k) {
      for (int l = -furthest; l <= furthest; ++l) all.emplace_back(length(basis * to_vec3({h, k, l})), Miller{h, k, l});
    }
  }
  std::ranges::partial_sort(all, all.begin() + most + 1);
  std::vector<Miller> steps;
  for (std::size_t i = 1; i <= most; ++i) steps.push_back(all[i].second);
  return steps;
}

Patch patch_around(const ProfileSample& sample, const ProfileModel& model) {
  constexpr int for_background = 3, least_half = 7, most_half = 30;  // Pixels
  const Experiment& experiment = *sample.experiment;
  const Shoebox box = SpotGeometry(experiment).shoebox(sample.prediction, model);
  const auto half = [&](double variance, double drift) {
    const double whole = room_to_grow * (variance + math::square(drift * box.sigma_z));
    return std::clamp(static_cast<int>(std::sqrt(foreground_reach * whole)) + for_background, least_half, most_half);
  };
  const int x = floor_to_int(box.x), y = floor_to_int(box.y);
  const int across = half(box.xx, box.x_per_z), down = half(box.yy, box.y_per_z);
  const auto reach = static_cast<float>(frame_reach * std::sqrt(room_to_grow) * box.sigma_z + 0.5);
  return {.sample = sample,
          .box = {std::max(x - across, box.panel.left), std::max(y - down, box.panel.top),
                  std::min(x + across + 1, box.panel.right), std::min(y + down + 1, box.panel.bottom)},
          .first_frame = std::max(floor_to_int(box.z - reach), 0),
          .last_frame = std::min(floor_to_int(box.z + reach), experiment.scan.frame_count - 1)};
}

void find_neighbours(Patch& patch, std::span<const Miller> steps) {
  const Experiment& experiment = *patch.sample.experiment;
  const Prediction& own = patch.sample.prediction;
  // A neighbour as far away as the patch's edge, and a third more, still reaches into it.
  const double across = 0.65 * std::max(patch.width(), patch.height());
  const double along = 0.65 * (patch.last_frame - patch.first_frame + 1);
  const double furthest = across * experiment.detector.panels[own.panel].pixel_width /
                              (experiment.distance() * experiment.beam.wavelength) +
                          length(own.scattering) * math::radians(along * experiment.scan.step);
  for (const Miller& step : steps) {
    if (length(experiment.crystal->basis * to_vec3(step)) > furthest) return;
    const auto other =
        predict_near(experiment, {own.hkl[0] + step[0], own.hkl[1] + step[1], own.hkl[2] + step[2]}, own.z);
    if (other && other->panel == own.panel && std::fabs(other->z - own.z) < along &&
        std::max(std::fabs(other->pixel.x - own.pixel.x), std::fabs(other->pixel.y - own.pixel.y)) < across)
      patch.neighbours.push_back(*other);
  }
}

}  // namespace

std::vector<Patch> plan_patches(const Experiment& experiment, std::span<const Spot> spots,
                                std::span<const Miller> indices, const ProfileModel& model, const Wedges& wedges,
                                std::span<const IceRing> ice_rings) {
  constexpr int fewest_parts = 12;
  std::vector<Miller> wanted(indices.begin(), indices.end());  // Zero for those that are not
  for_each_item(spots.size(), [&](std::size_t i) {
    const auto holds = [&](const IceRing& ring) {
      return ring.contains(length(experiment.crystal->basis * to_vec3(indices[i])));
    };
    if (!wedges.frames[spots[i].first_frame] || !wedges.frames[spots[i].last_frame] ||
        std::ranges::any_of(ice_rings, holds))
      wanted[i] = {};
  });
  const HostArray<ProfileSample> samples =
      choose_profile_samples(experiment, spots, wanted, std::max(wedges.count, fewest_parts));
  std::vector<Patch> patches(samples.size());
  parallel_blocks(samples.size(), 64, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) patches[i] = patch_around(samples[i], model);
  });
  std::erase_if(patches, [](const Patch& patch) { return patch.first_frame > patch.last_frame; });
  std::size_t pixels = 0;
  for (const Patch& patch : patches) pixels += patch.index(patch.box.left, patch.box.top, patch.last_frame + 1);
  if (const std::size_t stride = pixels / most_pixels + 1; stride > 1) {
    for (std::size_t i = 1; i * stride < patches.size(); ++i) patches[i] = patches[i * stride];
    patches.resize((patches.size() + stride - 1) / stride);
  }

  const std::vector<Miller> steps = nearest_steps(experiment.crystal->basis);
  parallel_for(patches.size(), [&](std::size_t i) {
    Patch& patch = patches[i];
    find_neighbours(patch, steps);
    patch.photons.assign(patch.index(patch.box.left, patch.box.top, patch.last_frame + 1),
                         std::numeric_limits<float>::quiet_NaN());
  });
  return patches;
}

void read_patches(PixelCutter& cutter, const FrameBatch& batch, CodeScale scale, std::span<Patch> patches) {
  std::vector<Cut> cuts;
  std::vector<float*> targets;
  for (Patch& patch : patches) {
    const int last = std::min(patch.last_frame, batch.first_frame + batch.count - 1);
    for (int frame = std::max(patch.first_frame, batch.first_frame); frame <= last; ++frame) {
      cuts.push_back({patch.box, frame, cuts.empty() ? 0 : cuts.back().end()});
      targets.push_back(&patch.photons[patch.index(patch.box.left, patch.box.top, frame)]);
    }
  }
  const std::vector<std::uint32_t> counts = cutter.cut(batch, cuts);
  for (std::size_t c = 0; c < cuts.size(); ++c) {
    for (std::uint32_t i = cuts[c].first; i < cuts[c].end(); ++i) {
      if (counts[i] == PixelCutter::unusable) continue;
      targets[c][i - cuts[c].first] =
          static_cast<float>((static_cast<double>(counts[i]) - scale.zero) / scale.per_photon);
    }
  }
}

}  // namespace friedel
