#include "pipeline/sweep/wedge_rules.h"

#include <algorithm>
#include <numeric>

#include "common/math/quantile.h"
#include "common/parallel.h"
#include "indexing/slips.h"

namespace friedel {
namespace {

/// Wedges over more than this share of a sweep save too little to risk a second search.
Wedges or_all(Wedges wedges, const Experiment& experiment, double most_share) {
  const bool pays = wedges.count > 1 && wedges.frames_held() <= most_share * experiment.scan.frame_count;
  return pays ? std::move(wedges) : Wedges::covering(experiment);
}

std::vector<double> sums_in_wedges(const std::vector<int>& on_frames, const Wedges& wedges) {
  std::vector<double> sums;
  for (int wedge = 0; wedge < wedges.count; ++wedge) {
    const auto first = on_frames.begin() + wedges.first_frame(wedge);
    sums.push_back(std::reduce(first, first + wedges.width));
  }
  return sums;
}

/// The median number of frames that the strongest tenth of the spots last.
double length_of_strong(std::span<const Spot> spots) {
  std::vector<double> counts, lengths;
  for (const Spot& spot : spots) counts.push_back(spot.counts);
  const double strong = quantile(std::move(counts), 0.9);
  for (const Spot& spot : spots) {
    if (spot.counts >= strong) lengths.push_back(spot.last_frame - spot.first_frame + 1);
  }
  return median_of(lengths);
}

}  // namespace

Wedges first_wedges(const Experiment& experiment) {
  // What the profiles of a crystal with a mosaicity of 0.05° are learnt on; and room for a spot of two frames.
  constexpr double degrees = 1.6;
  constexpr int fewest_frames = 6;
  const int width = std::max(static_cast<int>(degrees / experiment.scan.step + 1e-6), fewest_frames);
  return or_all({experiment, width}, experiment, 0.3);
}

std::optional<Wedges> wider_wedges(const SweepSpots& found, const Wedges& wedges) {
  // Enough to place each of 60 modules to a twentieth of a pixel, and to follow the crystal from wedge to wedge.
  constexpr double fewest_spots = 4000, fewest_in_wedge = 250;
  // Of the median wedge's spots. With fewer, the crystal came late or left, and only all frames show when.
  constexpr double least_share = 0.2;
  constexpr double lengths_in_wedge = 2.5, margin = 1.25;
  if (wedges.hold_all()) return std::nullopt;
  const std::vector<double> spots = sums_in_wedges(spots_on_frames(found), wedges);
  if (std::ranges::min(spots) <= least_share * median_of(spots)) return Wedges::covering(found.experiment);
  const double lack = std::max(fewest_spots, fewest_in_wedge * wedges.count) / static_cast<double>(found.spots.size());
  const double length = length_of_strong(found.spots);
  if (lack <= 1 && lengths_in_wedge * length <= wedges.width) return std::nullopt;
  // No whole spot lies on a wedge's outer frames, and the lengths of those in a narrow one are too short.
  const double width = std::max(margin * lack * (wedges.width - 2) + 2, 2 * lengths_in_wedge * length);
  const int frames = found.experiment.scan.frame_count;
  const auto whole_width = static_cast<int>(std::min<double>(std::max(width, margin * wedges.width) + 1, frames));
  return or_all({found.experiment, whole_width}, found.experiment, 0.6);
}

bool fits_every_wedge(const SweepSpots& found, const IndexedSweep& indexed, const Wedges& wedges) {
  // Chance and a second lattice move the share by a tenth. Below a half, the lattice itself is in doubt.
  constexpr double least_of_usual = 0.8, least_usual = 0.5;
  if (wedges.hold_all()) return true;
  if (!indexed.experiment.crystal) return false;
  const std::vector<double> spots = sums_in_wedges(spots_on_frames(found), wedges);
  std::vector<double> shares = sums_in_wedges(spots_on_frames(found, &indexed.indices), wedges);
  for (int wedge = 0; wedge < wedges.count; ++wedge) shares[wedge] /= spots[wedge];
  const double usual = quantile(shares, 0.75);
  const bool is_explained = usual >= least_usual || !indexed.other_lattices.empty();
  return is_explained && std::ranges::min(shares) >= least_of_usual * usual;
}

std::vector<int> strong_on_frames(std::span<const Observation> observations, int frame_count) {
  constexpr float least_sigmas = 7;  // About where the spot finder starts to see a reflection
  const auto parts = map_blocks(observations.size(), 1 << 17, [&](std::size_t begin, std::size_t end) {
    std::vector<int> counts(frame_count);
    for (const Observation& seen : observations.subspan(begin, end - begin)) {
      if (seen.intensity > least_sigmas * seen.sigma && seen.z >= 0 && seen.z < static_cast<float>(frame_count))
        ++counts[static_cast<int>(seen.z)];
    }
    return counts;
  });
  std::vector<int> counts(frame_count);
  for (const std::vector<int>& part : parts) std::ranges::transform(counts, part, counts.begin(), std::plus());
  return counts;
}

bool has_dropout(std::span<const int> strong, const Scan& scan) {
  // Chance takes a stretch with 80 to under 0.4 of that once in ten million.
  constexpr double in_stretch = 80, least_share = 0.4, sigmas = 5;
  constexpr double reach = 12;  // Degrees: to the next wedges
  const double mean = std::reduce(strong.begin(), strong.end(), 1.0) / scan.frame_count;
  const auto length = static_cast<std::size_t>(std::ceil(in_stretch / mean));
  std::vector<double> stretches;
  for (std::size_t first = 0; first + length <= strong.size(); first += length)
    stretches.push_back(std::reduce(&strong[first], &strong[first] + length));
  const std::size_t around = static_cast<std::size_t>(reach / scan.step) / length + 1;
  const double most = stretches.empty() ? 0 : std::ranges::max(stretches);
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    if (stretches[i] >= least_share * most) continue;
    std::vector<double> near;
    for (std::size_t j = i - std::min(i, around); j <= i + around && j < stretches.size(); ++j)
      near.push_back(stretches[j]);
    const double usual = median_of(std::move(near));
    if (stretches[i] < std::min(least_share * usual, usual - sigmas * std::sqrt(usual))) return true;
  }
  return false;
}

}  // namespace friedel
