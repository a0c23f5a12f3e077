#include "image_analysis/survey/shadows.h"

#include <algorithm>
#include <array>

#include "common/math/quantile.h"
#include "common/parallel.h"

namespace friedel {
namespace {

constexpr std::size_t bins_in_task = 16384;

// Large enough for a typical bin to hold about 30 counts.
int choose_bin_size(const BackgroundImage& image) {
  double counts = 0, pixels = 0;
  for (std::size_t i = 0; i < image.pixels.size(); i += 101) {
    if (!image.pixels[i].is_valid()) continue;
    counts += std::min<int>(image.pixels[i].total, 20);
    ++pixels;
  }
  return static_cast<int>(std::clamp(std::ceil(std::sqrt(30 * pixels / (counts + 1))), 4.0, 32.0));
}

// Bins by resolution, in rings about one bin wide.
struct Rings {
  Rings(const BinnedImage& binned, const Experiment& experiment) : of_bin(binned.bins.size()), response(of_bin.size()) {
    const Detector& detector = experiment.detector;
    const Panel& central = detector.panels[experiment.central_panel()];
    width = std::max(binned.size * central.pixel_width / central.distance(), 1e-4) / experiment.beam.wavelength;
    std::vector<Vec3> normals;
    for (const Panel& panel : detector.panels) normals.push_back(panel.normal());
    parallel_for(binned.height, [&](std::size_t y) {
      for (int x = 0; x < binned.width; ++x) {
        const PixelPosition centre{(x + 0.5) * binned.size, (static_cast<double>(y) + 0.5) * binned.size};
        const int panel = normals.size() > 1 ? detector.panel_at(centre) : 0;
        const PixelView view = view_of(experiment.beam, detector.panels[panel], normals[panel], centre);
        const std::size_t bin = y * binned.width + x;
        of_bin[bin] = static_cast<int>(view.inverse_d / width);
        response[bin] = view.response * static_cast<float>(binned.bins[bin].pixels);
      }
    });
    levels.resize(std::ranges::max(of_bin) + 1);
    const auto parts = map_blocks(of_bin.size(), of_bin.size() / 16 + 1, [&](std::size_t begin, std::size_t end) {
      std::vector<std::vector<float>> members(levels.size());
      for (std::size_t bin = begin; bin < end; ++bin) {
        if (2 * static_cast<int>(binned.bins[bin].pixels) < binned.size * binned.size) continue;
        members[of_bin[bin]].push_back(static_cast<float>(binned.bins[bin].counts) / response[bin]);
      }
      return members;
    });
    parallel_for(levels.size(), [&](std::size_t ring) {
      std::vector<float> members;
      for (const auto& part : parts) members.insert(members.end(), part[ring].begin(), part[ring].end());
      levels[ring] = quantile(std::move(members), 0.5);
    });
    fill_in_behind_stop();
  }

  // A ring that is mostly behind the stop has no level of its own. It is told by its fall from those outside it.
  void fill_in_behind_stop() {
    constexpr double furthest_stop = 0.22;  // 1/Å: inside the first ice ring
    const auto span = std::max<std::ptrdiff_t>(7, std::lround(0.03 / width));
    for (auto ring = std::min(static_cast<std::ptrdiff_t>(furthest_stop / width), std::ssize(levels) - 2); ring >= 0;
         --ring) {
      std::vector<float> outside(levels.begin() + ring + 1,
                                 levels.begin() + std::min(ring + 1 + span, std::ssize(levels)));
      const float level = quantile(outside, 0.4);
      if (levels[ring] >= 0.35F * level) continue;
      levels[ring] = level;
      stop_rings = std::max(stop_rings, static_cast<int>(ring) + 1);
    }
  }

  // The lowest of three rings, as a bin beside a sharp ring may share its number.
  float expected(std::size_t bin) const {
    const auto ring = static_cast<std::size_t>(of_bin[bin]);
    return response[bin] *
           std::min({levels[ring], levels[ring > 0 ? ring - 1 : 0], levels[std::min(ring + 1, levels.size() - 1)]});
  }

  double width;
  std::vector<int> of_bin;
  std::vector<float> response;
  std::vector<float> levels;
  int stop_rings = 0;
};

struct Light {
  float counts = 0, expected = 0;

  bool is_below(float share, float sigmas) const {
    return counts < share * expected && expected - counts > sigmas * std::sqrt(expected);
  }
};

class Darkness {
 public:
  Darkness(const BinnedImage& binned, const Rings& rings, double pixel_size)
      : binned_(binned), rings_(rings), bins_per_mm_(1 / (pixel_size * binned.size)) {}

  bool is_certain(std::size_t bin) const {
    const Light own = light(bin, 0);
    if (!own.is_below(0.8F, 0)) return false;
    const Light near = light(bin, 1);
    return own.is_below(0.4F, 6) || (own.is_below(0.5F, 0) && near.is_below(0.5F, 6)) ||
           (near.is_below(0.75F, 7) && is_valley(bin, near, 0.75F));
  }
  bool is_probable(std::size_t bin) const {
    const Light own = light(bin, 0);
    if (own.is_below(0.6F, 2)) return true;
    const Light near = light(bin, 1);
    return own.is_below(0.85F, 0) && near.is_below(0.85F, 3.5F) && is_valley(bin, near, 0.85F);
  }

 private:
  Light light(std::size_t bin, int reach) const {
    Light sum;
    binned_.around(bin, reach, [&](std::size_t near) {
      sum.counts += static_cast<float>(binned_.bins[near].counts);
      sum.expected += rings_.expected(near);
    });
    return sum;
  }

  // Light that is patchy comes from the fringes of spots.
  bool is_smooth(std::size_t bin, Light all) const {
    float misfit = 0;
    binned_.around(bin, 1, [&](std::size_t near) {
      const float mean = rings_.expected(near) * all.counts / all.expected;
      misfit +=
          math::square(static_cast<float>(binned_.bins[near].counts) - mean) / (mean + math::square(0.03F * mean) + 1);
    });
    return misfit < 13;
  }

  // Air behind a thin arm scatters into its shadow, which is then faint, though it hides reflections wholly.
  // It differs from the background's slow changes in being brighter on both sides.
  bool is_valley(std::size_t bin, Light near, float share) const {
    const int x = static_cast<int>(bin % binned_.width), y = static_cast<int>(bin / binned_.width);
    const auto is_brighter = [&](int dx, int dy) {
      for (const double mm : {2.0, 4.0, 8.0}) {
        const int step = std::max(3, static_cast<int>(mm * bins_per_mm_)), i = x + step * dx, j = y + step * dy;
        if (i < 0 || j < 0 || i >= binned_.width || j >= binned_.height) return false;
        const Light side = light(binned_.index(i, j), 1);
        if (side.expected > near.expected / 2 && !side.is_below(0.88F, 0) &&
            near.counts * side.expected < share * near.expected * side.counts && is_smooth(binned_.index(i, j), side)) {
          return true;
        }
      }
      return false;
    };
    return std::ranges::any_of(
        std::array{std::pair{1, 0}, std::pair{0, 1}, std::pair{1, 1}, std::pair{1, -1}},
        [&](auto way) { return is_brighter(way.first, way.second) && is_brighter(-way.first, -way.second); });
  }

  const BinnedImage& binned_;
  const Rings& rings_;
  double bins_per_mm_;
};

// Bins that are certainly dark, and then those probably dark that touch them.
std::vector<std::size_t> dark_bins(const BinnedImage& binned, const Darkness& darkness) {
  std::vector<std::size_t> dark =
      concatenate(map_blocks(binned.bins.size(), bins_in_task, [&](std::size_t begin, std::size_t end) {
        std::vector<std::size_t> certain;
        for (std::size_t bin = begin; bin < end; ++bin) {
          if (darkness.is_certain(bin)) certain.push_back(bin);
        }
        return certain;
      }));
  std::vector<bool> taken(binned.bins.size());
  for (const std::size_t bin : dark) taken[bin] = true;
  for (std::size_t i = 0; i < dark.size(); ++i) {
    binned.around(dark[i], 1, [&](std::size_t near) {
      if (taken[near] || !darkness.is_probable(near)) return;
      taken[near] = true;
      dark.push_back(near);
    });
  }
  return dark;
}

}  // namespace

Shadows find_shadows(const BackgroundImage& image, const Experiment& experiment) {
  const BinnedImage binned(image, choose_bin_size(image));
  const Rings rings(binned, experiment);
  const Darkness darkness(binned, rings, experiment.detector.panels[0].pixel_width);
  std::vector<bool> shaded(binned.bins.size());
  for (const std::size_t bin : dark_bins(binned, darkness)) {
    binned.around(bin, 1, [&](std::size_t near) { shaded[near] = true; });
  }

  Shadows shadows{PixelMask(image.pixels.size())};
  double valid = 1;
  for (std::size_t bin = 0; bin < shaded.size(); ++bin) {
    valid += binned.bins[bin].pixels;
    if (!shaded[bin]) continue;
    shadows.share += binned.bins[bin].pixels;
    if (rings.of_bin[bin] > rings.stop_rings * 3 / 2 + 3) shadows.share_beyond_stop += binned.bins[bin].pixels;
    const int left = static_cast<int>(bin % binned.width) * binned.size,
              top = static_cast<int>(bin / binned.width) * binned.size;
    for (int y = top; y < std::min(top + binned.size, image.height); ++y) {
      for (int x = left; x < std::min(left + binned.size, image.width); ++x) {
        shadows.mask.exclude(static_cast<std::size_t>(y) * image.width + x);
      }
    }
  }
  shadows.share /= valid;
  shadows.share_beyond_stop /= valid;
  return shadows;
}

}  // namespace friedel
