#include "image_analysis/survey/ice_rings.h"

#include <algorithm>
#include <array>

#include "common/math/quantile.h"
#include "common/math/random.h"
#include "common/model/ice_rings.h"
#include "common/parallel.h"
#include "image_analysis/survey/background_image.h"

namespace friedel {
namespace {

// Patches of the detector are dealt into lots. A ring is in all of them; what is left of Bragg spots is in few.
constexpr int lots = 7;
constexpr double first_inverse_d = 0.12, baseline_reach = 0.014;

struct Tally {
  double counts = 0, response = 0;
  double pixels = 0, pairs = 0;  // Of photons in one pixel

  void operator+=(const Tally& other) {
    *this = {counts + other.counts, response + other.response, pixels + other.pixels, pairs + other.pairs};
  }
};
using Tallies = std::vector<std::array<Tally, lots>>;

// Calls `visit(x, y, view)` for the pixels of some rows of the image.
template <class Visit>
void for_each_pixel(const Experiment& experiment, int top, int bottom, int row_step, const Visit& visit) {
  for (const Panel& panel : experiment.detector.panels) {
    const Vec3 normal = panel.normal();
    for (int y = std::max(top, panel.first_row); y < std::min(bottom, panel.first_row + panel.height); y += row_step) {
      for (int x = panel.first_column; x < panel.first_column + panel.width; ++x) {
        visit(x, y, view_of(experiment.beam, panel, normal, {x + 0.5, y + 0.5}));
      }
    }
  }
}

Tallies tally(const BackgroundImage& image, const PixelMask& shadows, const Experiment& experiment, double step,
              int row_step) {
  Tallies total(static_cast<std::size_t>(1 / experiment.finest_resolution() / step) + 2);
  for (const Tallies& part : map_blocks(image.height, image.height / 16 + 1, [&](std::size_t begin, std::size_t end) {
         Tallies tallies(total.size());
         for_each_pixel(experiment, static_cast<int>(begin), static_cast<int>(end), row_step,
                        [&](int x, int y, PixelView view) {
                          const auto bin = static_cast<std::size_t>(view.inverse_d / step);
                          const std::size_t pixel = static_cast<std::size_t>(y) * image.width + x;
                          if (!image.pixels[pixel].is_valid() || shadows.excludes(pixel) || bin >= tallies.size())
                            return;
                          const double counts = image.pixels[pixel].total;
                          tallies[bin][hash64(x / 24 + y / 24 * 65536) % lots] +=
                              {counts, view.response, 1, counts * (counts - 1)};
                        });
         return tallies;
       })) {
    for (std::size_t bin = 0; bin < total.size(); ++bin) {
      for (int lot = 0; lot < lots; ++lot) total[bin][lot] += part[bin][lot];
    }
  }
  return total;
}

struct Excess {
  double ratio = 1;   // To the smooth background
  double sigmas = 0;  // By which it is above
};

std::vector<Excess> excess_over_baseline(const Tallies& tallies, double step) {
  std::vector<double> levels, responses;
  for (const auto& bin : tallies) {
    std::vector<double> of_lots;
    double response = 0;
    for (const Tally& lot : bin) {
      if (lot.response > 0) of_lots.push_back(lot.counts / lot.response);
      response += lot.response;
    }
    levels.push_back(median_of(of_lots));
    responses.push_back(of_lots.size() >= 5 ? response : 0);
  }
  std::vector<Excess> excess(levels.size());
  const auto reach = std::max<std::size_t>(12, std::lround(baseline_reach / step));
  parallel_for(levels.size(), [&](std::size_t bin) {
    if (bin < static_cast<std::size_t>(first_inverse_d / step)) return;
    // A window that is the same on both sides follows a slope.
    const std::size_t half = std::min({reach, bin, levels.size() - 1 - bin});
    std::vector<double> near;
    for (std::size_t i = 1; i <= half; ++i) {
      if (responses[bin - i] > 0 && responses[bin + i] > 0) near.insert(near.end(), {levels[bin - i], levels[bin + i]});
    }
    const double baseline = median_of(near), expected = baseline * responses[bin];
    if (expected > 25)
      excess[bin] = {levels[bin] / baseline, (levels[bin] / baseline - 1) * std::sqrt(expected) / 1.25};
  });
  return excess;
}

// Weak Bragg spots of one resolution raise a ring's mean too, but through few pixels. Beyond Poisson noise, the
// variance is the excess over the baseline times the height of the pixels that carry it.
bool is_continuous(const std::array<Tally, lots>& bin, double ratio) {
  std::vector<double> shares;  // Of the pixels that carry the excess
  for (const Tally& lot : bin) {
    if (lot.counts == 0) continue;
    const double mean = lot.counts / lot.pixels, excess = mean * (1 - 1 / ratio);
    shares.push_back(excess * excess / (excess * excess + std::max(0.0, lot.pairs / lot.pixels - 1.01 * mean * mean)));
  }
  return median_of(shares) > 0.4;
}

// Lots of a few pixels, as in a detector's corners, make their median noisier than the bin's counts suggest.
double sigmas_of_all_counts(const Tallies& tallies, std::size_t peak) {
  constexpr std::size_t reach = 40;
  const auto whole = [&](std::size_t bin) {
    Tally sum;
    for (const Tally& lot : tallies[bin]) sum += lot;
    return sum;
  };
  std::vector<double> levels;
  for (std::size_t bin = peak - std::min(peak, reach); bin < std::min(peak + reach, tallies.size()); ++bin) {
    if (const Tally near = whole(bin); near.response > 0) levels.push_back(near.counts / near.response);
  }
  const double expected = quantile(std::move(levels), 0.25) * whole(peak).response;
  return (whole(peak).counts - expected) / std::sqrt(expected + 1);
}

int quick_row_step(const BackgroundImage& image) { return static_cast<int>(image.pixels.size() / 1'000'000) + 1; }

RingProfile pick_rings(const Tallies& tallies, double step) {
  const std::vector<Excess> excess = excess_over_baseline(tallies, step);
  RingProfile profile{{}, step, std::vector<float>(excess.size(), 1)};
  const auto is_raised = [&](std::size_t bin) { return excess[bin].ratio > 1.02 && excess[bin].sigmas > 1; };
  for (std::size_t begin = 0, end = 0; begin < excess.size(); begin = end + 1) {
    std::size_t peak = begin;
    for (end = begin; end < excess.size() && is_raised(end); ++end) {
      if (excess[end].ratio > excess[peak].ratio) peak = end;
    }
    // Ice is common, and other powders are not.
    const double needed_sigmas = is_near_ice((static_cast<double>(peak) + 0.5) * step) ? 7 : 15;
    if (end == begin || excess[peak].ratio < 1.15 || excess[peak].sigmas < needed_sigmas) continue;
    if (sigmas_of_all_counts(tallies, peak) < needed_sigmas || !is_continuous(tallies[peak], excess[peak].ratio))
      continue;
    for (std::size_t bin = begin; bin < end; ++bin) profile.relative[bin] = static_cast<float>(excess[bin].ratio);
    const auto at = [step](std::size_t bin, double offset) {
      return static_cast<float>((static_cast<double>(bin) + offset) * step);
    };
    profile.rings.push_back({at(begin, 0), at(peak, 0.5), at(end, 0)});
  }
  return profile;
}

}  // namespace

RingProfile find_ice_rings(const BackgroundImage& image, const PixelMask& shadows, const Experiment& experiment) {
  const Panel& central = experiment.detector.panels[experiment.central_panel()];
  const double step = std::max(0.5 * central.pixel_width / central.distance() / experiment.beam.wavelength, 3e-4);
  const auto search = [&](int row_step) { return pick_rings(tally(image, shadows, experiment, step, row_step), step); };
  // Most images have no ring, and a part of the rows is enough to tell.
  const int row_step = quick_row_step(image);
  RingProfile profile = search(row_step);
  return profile.rings.empty() || row_step == 1 ? profile : search(1);
}

double ring_strength(const RingProfile& profile, const BackgroundImage& image, const PixelMask& shadows,
                     const Experiment& experiment) {
  const std::vector<Excess> excess =
      excess_over_baseline(tally(image, shadows, experiment, profile.step, quick_row_step(image)), profile.step);
  double together = 0, alone = 0;
  for (std::size_t bin = 0; bin < excess.size(); ++bin) {
    if (excess[bin].sigmas == 0) continue;
    together += (profile.relative[bin] - 1) * (excess[bin].ratio - 1);
    alone += math::square(profile.relative[bin] - 1.0);
  }
  return alone > 0 ? together / alone : 1;
}

std::vector<std::uint16_t> ring_image(const RingProfile& profile, const Experiment& experiment, int unit,
                                      std::size_t padding) {
  const Detector& detector = experiment.detector;
  std::vector<std::uint16_t> values(detector.pixel_count() + padding);
  const auto last = static_cast<double>(profile.relative.size() - 1);
  parallel_blocks(detector.height, 32, [&](std::size_t begin, std::size_t end) {
    for_each_pixel(experiment, static_cast<int>(begin), static_cast<int>(end), 1, [&](int x, int y, PixelView view) {
      const double position = std::clamp(view.inverse_d / profile.step - 0.5, 0.0, last - 0.001);
      const auto before = static_cast<std::size_t>(position);
      const double weight = position - static_cast<double>(before);
      const double relative = (1 - weight) * profile.relative[before] + weight * profile.relative[before + 1];
      values[static_cast<std::size_t>(y) * detector.width + x] =
          static_cast<std::uint16_t>(std::min(std::rint(unit * relative), 65535.0));
    });
  });
  return values;
}

}  // namespace friedel
