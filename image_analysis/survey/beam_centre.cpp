#include "image_analysis/survey/beam_centre.h"

#include <algorithm>

#include "common/math/quantile.h"
#include "common/parallel.h"
#include "image_analysis/survey/centre_fit.h"
#include "image_analysis/survey/convolver.h"

namespace friedel {
namespace {

constexpr double least_score = 0.3;
// Some thirty times the FFT's error in a score.
constexpr double shortlist_margin = 2e-4;

bool faces_beam(const Experiment& experiment) {
  const Panel& central = experiment.detector.panels[experiment.central_panel()];
  return dot(central.normal(), experiment.beam.direction) > 0.998 &&
         std::ranges::all_of(experiment.detector.panels, [&](const Panel& panel) {
           const PixelPosition corner{panel.first_column + 1.0 * panel.width, panel.first_row + 1.0 * panel.height};
           return length(panel.lab_position(corner) - central.lab_position(corner)) < 3 * panel.pixel_width;
         });
}

std::vector<double> levels_of(const BinnedImage& binned) {
  std::vector<double> levels;
  for (const auto& bin : binned.bins) levels.push_back(bin.counts / (bin.pixels + 1e-9));
  return levels;
}

// Bins that are mostly valid, and not in or beside a shadow. With no centre yet, a shadow is what is much darker than
// its surroundings or than the image as a whole.
std::vector<bool> usable_bins(const BinnedImage& binned) {
  const std::vector<double> levels = levels_of(binned);
  std::vector<bool> usable(levels.size());
  std::vector<double> valid_levels;
  for (std::size_t bin = 0; bin < levels.size(); ++bin) {
    usable[bin] = 4 * static_cast<int>(binned.bins[bin].pixels) >= 3 * binned.size * binned.size;
    if (usable[bin]) valid_levels.push_back(levels[bin]);
  }
  if (valid_levels.empty()) return usable;
  const double typical = median_of(std::move(valid_levels));
  std::vector<std::size_t> dark;
  for (std::size_t bin = 0; bin < levels.size(); ++bin) {
    if (!usable[bin]) continue;
    // Three sigmas up, so that noise alone is not dark.
    const double level = levels[bin] + 3 * std::sqrt(binned.bins[bin].counts + 1.0) / binned.bins[bin].pixels;
    int brighter = 0, all = 0;
    binned.around(bin, 4, [&](std::size_t near) {
      brighter += 0.5 * levels[near] > level ? 1 : 0;
      ++all;
    });
    if (level < 0.2 * typical || 4 * brighter > all) dark.push_back(bin);
  }
  for (const std::size_t bin : dark) binned.around(bin, 1, [&](std::size_t near) { usable[near] = false; });
  return usable;
}

// The binned background in the convolver's planes, with zero mean and unit variance.
class Standardised {
 public:
  Standardised(const BinnedImage& binned, const std::vector<bool>& usable)
      : width_(binned.width), height_(binned.height), planes_(convolver::inputs * convolver::plane) {
    std::vector<double> levels = levels_of(binned);
    double sum = 0, squares = 0;
    for (std::size_t bin = 0; bin < levels.size(); ++bin) {
      // The root keeps the bright and often lopsided scatter beside the stop from deciding alone.
      levels[bin] = usable[bin] ? std::sqrt(levels[bin]) : 0;
      count_ += usable[bin] ? 1 : 0;
      sum += levels[bin];
      squares += levels[bin] * levels[bin];
    }
    const double mean = sum / count_, variance = squares / count_ - mean * mean;
    if (!(variance > 1e-6 * mean * mean)) count_ = 0;
    for (std::size_t bin = 0; bin < levels.size() && count_ > 0; ++bin) {
      const std::size_t place = bin / width_ * convolver::size + bin % width_;
      const auto value =
          static_cast<float>(usable[bin] ? std::min((levels[bin] - mean) / std::sqrt(variance), 4.0) : 0);
      planes_[place] = usable[bin] ? 1 : 0;
      planes_[convolver::plane + place] = value;
      planes_[2 * convolver::plane + place] = value * value;
    }
  }

  bool has_contrast() const { return count_ >= 100; }
  std::span<const float> planes() const { return planes_; }

  // The correlation of the bins that pair up about a centre, held down where they are few or flat.
  double score(double pairs, double sum, double squares, double products) const {
    if (pairs < 0.08 * count_) return -1;
    return (products - sum * sum / pairs) / (squares - sum * sum / pairs + 0.005 * count_);
  }

  // For the centre about which bin (i, j) pairs with (x - i, y - j).
  double exact_score(int x, int y) const {
    double pairs = 0, sum = 0, squares = 0, products = 0;
    const float* values = planes_.data() + convolver::plane;
    for (int j = std::max(0, y - height_ + 1); j <= std::min(y, height_ - 1); ++j) {
      for (int i = std::max(0, x - width_ + 1); i <= std::min(x, width_ - 1); ++i) {
        const int own = j * convolver::size + i, mate = (y - j) * convolver::size + x - i;
        const double value = values[own] * planes_[mate];
        pairs += planes_[own] * planes_[mate];
        sum += value;
        squares += value * value;
        products += value * values[mate];
      }
    }
    return score(pairs, sum, squares, products);
  }

 private:
  int width_, height_;
  double count_ = 0;
  std::vector<float> planes_;
};

std::vector<int> shortlist(const Standardised& image) {
  const std::vector<float> sums = convolver::convolve(image.planes());
  std::vector<double> scores(convolver::plane);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    scores[i] = image.score(std::rint(sums[i]), sums[convolver::plane + i], sums[2 * convolver::plane + i],
                            sums[3 * convolver::plane + i]);
  }
  const double cut = std::max(std::ranges::max(scores), least_score) - shortlist_margin;
  std::vector<int> places;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] >= cut) places.push_back(static_cast<int>(i));
  }
  return places;
}

}  // namespace

std::optional<PixelPosition> find_beam_centre(const BackgroundImage& image, const Experiment& experiment) {
  if (!faces_beam(experiment)) return std::nullopt;
  const int bin_size = (std::max(image.width, image.height) - 1) / (convolver::size / 2) + 1;
  const BinnedImage binned(image, std::max(bin_size, 4));
  const std::vector<bool> usable = usable_bins(binned);
  const Standardised standardised(binned, usable);
  if (!standardised.has_contrast()) return std::nullopt;
  const std::vector<int> places = shortlist(standardised);
  std::vector<double> scores(places.size());
  parallel_for(places.size(), [&](std::size_t i) {
    scores[i] = standardised.exact_score(places[i] % convolver::size, places[i] / convolver::size);
  });
  const auto best = std::ranges::max_element(scores);
  if (best == scores.end() || *best < least_score) return std::nullopt;
  const int x = places[best - scores.begin()] % convolver::size, y = places[best - scores.begin()] / convolver::size;
  return fit_centre(binned, usable, {(x + 1) * binned.size / 2.0, (y + 1) * binned.size / 2.0});
}

}  // namespace friedel
