#include "integration/moving_shadows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "common/math/quantile.h"
#include "common/parallel.h"
#include "common/sorting.h"
#include "integration/profile/profile_fit.h"

namespace friedel {
namespace {

/// Air still scatters into a shadow. With its edge across the spot, a reflection has a little over half its background.
constexpr float dark_share = 0.6F, dark_sigmas = 5;
/// Next to such a one, less will do.
constexpr float dim_share = 0.85F, dim_sigmas = 2;
/// Fewer dark reflections than this are chance, or a ragged edge.
constexpr std::size_t fewest_dark = 20, one_dark_in = 300;
/// A place is lit for at least a quarter of the sweep, or the survey knows of it.
constexpr double lit_quantile = 0.75;
constexpr int rings = 200, cells_across = 24;
constexpr std::size_t in_time_group = 100, most_examples = 100'000, fewest_examples = 8;

/// The background of one reflection.
struct Light {
  float photons = 0;   ///< Counted
  float expected = 0;  ///< Its pixels, at first
  float noise = 0;     ///< The readout's variance
  std::uint16_t ring = 0, cell = 0;
  bool is_mostly_dark = false;  ///< Its place. Then only its ring says what to expect

  bool is_below(float share, float sigmas) const {
    return photons < share * expected && expected - photons > sigmas * std::sqrt(expected + noise);
  }
};
using Lights = std::vector<std::vector<Light>>;

Lights measure_lights(const ReflectionPlan& plan, CodeScale scale, PixelSet known) {
  float finest = 0, width = 1, height = 1;
  for (const ReflectionBlock& block : plan) {
    for (std::size_t i = 0; i < block.boxes.size(); i += std::max<std::size_t>(16, block.boxes.size() / 128)) {
      finest = std::max(finest, block.reflections[i].inverse_d);
      width = std::max(width, block.boxes[i].x);
      height = std::max(height, block.boxes[i].y);
    }
  }
  const auto step = [](float share, int steps) {
    return std::clamp(static_cast<int>(share * static_cast<float>(steps)), 0, steps - 1);
  };
  Lights lights(plan.size());
  parallel_for(plan.size(), [&](std::size_t b) {
    const ReflectionBlock& block = plan[b];
    lights[b].reserve(block.sums.size());
    for (std::size_t i = 0; i < block.sums.size(); ++i) {
      // Among the fringes of neighbours, the background says nothing of the light.
      const float pixels = block.sums[i].fringe_area > 0
                               ? 0
                               : static_cast<float>(block.sums[i].background_area) / ShoeboxSums::plain_area;
      const int cell =
          step(block.boxes[i].y / height, cells_across) * cells_across + step(block.boxes[i].x / width, cells_across);
      lights[b].push_back({static_cast<float>(photons_in(block.sums[i].background_counts, scale)), pixels,
                           pixels * scale.noise_variance,
                           static_cast<std::uint16_t>(step(block.reflections[i].inverse_d / finest, rings)),
                           static_cast<std::uint16_t>(cell),
                           known.contains(static_cast<int>(block.boxes[i].x), static_cast<int>(block.boxes[i].y))});
    }
  });
  return lights;
}

/// Scales what is expected of each class by a quantile of what its members have. Nothing is expected of a small one.
void level_classes(Lights& lights, std::uint16_t Light::* class_of, std::size_t classes, double share) {
  std::size_t total = 0, seen = 0;
  for (const std::vector<Light>& block : lights) total += block.size();
  std::vector<std::vector<float>> ratios(classes);
  for (const std::vector<Light>& block : lights) {
    for (const std::size_t stride = total / most_examples + 1; seen < block.size(); seen += stride) {
      if (block[seen].expected > 0 && !block[seen].is_mostly_dark)
        ratios[block[seen].*class_of].push_back(block[seen].photons / block[seen].expected);
    }
    seen -= block.size();
  }
  std::vector<float> levels(classes);
  parallel_for(classes, [&](std::size_t i) {
    if (ratios[i].size() < fewest_examples) return;
    // The median is exact where the place is always lit. A higher quantile would count the noise as light.
    const float median = quantile(ratios[i], 0.5), high = quantile(ratios[i], share);
    levels[i] = median < dark_share * high ? high : median;
  });
  parallel_for(lights.size(), [&](std::size_t b) {
    for (Light& light : lights[b])
      light.expected *= light.is_mostly_dark && class_of == &Light::cell ? 1 : levels[light.*class_of];
  });
}

/// Follows the beam, and the sample's thickness.
void level_times(const ReflectionBlock& block, std::vector<Light>& lights) {
  std::vector<std::uint64_t> order;  // Their places in the scan, and then their numbers
  for (std::uint32_t i = 0; i < lights.size(); ++i) {
    if (lights[i].expected > 0)
      order.push_back(std::uint64_t{std::bit_cast<std::uint32_t>(std::max(0.0F, block.boxes[i].z))} << 32 | i);
  }
  sort_keys(order);
  const std::size_t groups = order.size() / in_time_group + 1;
  std::vector<float> ratios;
  for (std::size_t group = 0; group < groups && !order.empty(); ++group) {
    const std::size_t first = order.size() * group / groups;
    const std::span members = std::span(order).subspan(first, order.size() * (group + 1) / groups - first);
    ratios.clear();
    const auto light_of = [&](std::uint64_t key) -> Light& { return lights[static_cast<std::uint32_t>(key)]; };
    for (const std::uint64_t key : members) ratios.push_back(light_of(key).photons / light_of(key).expected);
    const float level = quantile(ratios, 0.5);
    for (const std::uint64_t key : members) light_of(key).expected *= level;
  }
}

}  // namespace

std::vector<std::vector<std::uint8_t>> find_shaded(const ReflectionPlan& plan, CodeScale scale, PixelSet known) {
  constexpr std::size_t cells = std::size_t{cells_across} * cells_across;
  Lights lights = measure_lights(plan, scale, known);
  level_classes(lights, &Light::ring, rings, 0.5);
  parallel_for(plan.size(), [&](std::size_t b) { level_times(plan[b], lights[b]); });
  level_classes(lights, &Light::cell, cells, lit_quantile);

  std::vector<std::vector<int>> dark(plan.size(), std::vector<int>(cells));
  parallel_for(plan.size(), [&](std::size_t b) {
    for (const Light& light : lights[b]) dark[b][light.cell] += light.is_below(dark_share, dark_sigmas) ? 1 : 0;
  });
  std::size_t total = 0, all = 0;
  for (std::size_t b = 0; b < plan.size(); ++b) {
    all += lights[b].size();
    total += std::reduce(dark[b].begin(), dark[b].end());
  }
  std::vector<std::vector<std::uint8_t>> shaded(plan.size());
  if (total < std::max(fewest_dark, all / one_dark_in) && known.words.empty()) return shaded;
  parallel_for(plan.size(), [&](std::size_t b) {
    const auto dark_around = [&](int cell) {
      int count = 0;
      const int column = cell % cells_across, row = cell / cells_across;
      for (std::size_t near = std::max<std::size_t>(b, 1) - 1; near < std::min(b + 2, plan.size()); ++near) {
        for (int y = std::max(row - 1, 0); y < std::min(row + 2, cells_across); ++y) {
          for (int x = std::max(column - 1, 0); x < std::min(column + 2, cells_across); ++x)
            count += dark[near][y * cells_across + x];
        }
      }
      return count;
    };
    constexpr int fewest_together = 3;  // A shadow is larger than one reflection
    shaded[b].resize(lights[b].size());
    for (std::size_t i = 0; i < lights[b].size(); ++i) {
      const Light& light = lights[b][i];
      const bool is_in_doubt = light.is_mostly_dark && (light.expected > 0 ? light.photons < dark_share * light.expected
                                                                           : plan[b].sums[i].fringe_area == 0);
      shaded[b][i] =
          is_in_doubt || (light.is_below(dim_share, dim_sigmas) && dark_around(light.cell) >= fewest_together);
    }
  });
  return shaded;
}

}  // namespace friedel
