#include "integration/profile/profile_samples.h"

#include <algorithm>
#include <bit>

#include "common/sorting.h"
#include "image_analysis/spots/strong_pixel.h"
#include "integration/engine/slice_drawing.h"

namespace friedel {
namespace {

constexpr int region_rings = 8;
constexpr std::size_t samples_in_each = 30, most_candidates = 40000;

// What a pixel adds to a spot on average, given that it counts only from `threshold` up.
float expected_weight(float signal, float background, float threshold) {
  const float mean = signal + background;
  if (mean < 0.1F * threshold) return 0;
  const float per_sigma = 1 / std::sqrt(mean);
  return std::max(0.0F, mean * quick_normal_cdf((mean - threshold + 1.33F) * per_sigma) -
                            background * quick_normal_cdf((mean - threshold + 0.33F) * per_sigma)) *
         signal / (signal + 0.1F * std::sqrt(background) + 1e-3F);
}

}  // namespace

HostArray<ProfileSample> choose_profile_samples(const Experiment& experiment, std::span<const Spot> spots,
                                                std::span<const Miller> indices, int scan_parts) {
  std::vector<std::uint64_t> order;  // The highest above their background first, and then by number
  const auto angle_of = [&](std::size_t spot) { return length(experiment.crystal->basis * to_vec3(indices[spot])); };
  const auto height_of = [&](std::size_t spot) { return spots[spot].counts / unusual_count(spots[spot].background); };
  double widest = 0;
  const std::size_t stride = (indices.size() - std::ranges::count(indices, Miller{})) / most_candidates + 1;
  for (std::size_t i = 0, indexed = 0; i < spots.size(); ++i) {
    if (indices[i] == Miller{} || indexed++ % stride != 0 || spots[i].clipped != 0) continue;
    order.push_back(std::uint64_t{~std::bit_cast<std::uint32_t>(height_of(i))} << 32 | i);
    widest = std::max(widest, angle_of(i));
  }
  sort_keys(order);

  std::vector<std::uint32_t> chosen;
  std::vector<std::size_t> taken(std::size_t{region_rings} * scan_parts);
  for (const std::uint64_t key : order) {
    const auto spot = static_cast<std::uint32_t>(key);
    // A spot that barely passes the threshold says little about its size.
    if (height_of(spot) < 12 && chosen.size() >= 200) break;
    const int ring = std::min(static_cast<int>(angle_of(spot) / widest * region_rings), region_rings - 1);
    const int part =
        std::clamp(static_cast<int>(spots[spot].z / experiment.scan.frame_count * scan_parts), 0, scan_parts - 1);
    if (taken[ring * scan_parts + part]++ < samples_in_each) chosen.push_back(spot);
  }
  const SpotGeometry geometry(experiment);
  return join_arrays(map_blocks(chosen.size(), 64, [&](std::size_t begin, std::size_t end) {
    std::vector<ProfileSample> samples;
    samples.reserve(end - begin);
    for (const std::uint32_t spot : std::span(chosen).subspan(begin, end - begin)) {
      const auto prediction = predict_near(experiment, indices[spot], spots[spot].z);
      if (prediction && std::fabs(geometry.zeta(*prediction)) >= 0.15)
        samples.push_back({&experiment, spots[spot], *prediction, geometry.response(*prediction)});
    }
    return samples;
  }));
}

ExpectedSpot expect_spot(const ProfileSample& sample, const Covariance& covariance, double photons) {
  const Shoebox box = SpotGeometry(*sample.experiment).shoebox(sample.prediction, covariance);
  const float background = sample.spot.background, threshold = unusual_count(background);
  const Vec3 centre{box.x, box.y, box.z};
  double total = 0;
  Vec3 first;
  Mat3 second;
  thread_local SliceDrawing drawing;
  const int last_frame = std::min(box.last_frame, sample.experiment->scan.frame_count - 1);
  for (int frame = std::max(box.first_frame, 0); frame <= last_frame; ++frame) {
    drawing.draw(Slice(box, frame));
    drawing.for_each_pixel([&](int row) {
      return [&, row](int column, float share, int) {
        const double weight = expected_weight(static_cast<float>(photons) * share, background, threshold);
        if (weight == 0) return;
        const Vec3 offset = Vec3{column + 0.5, row + 0.5, frame + 0.5} - centre;
        total += weight;
        first += weight * offset;
        for (int i = 0; i < 3; ++i) second[i] += (weight * offset[i]) * offset;
      };
    });
  }
  if (!(total > 0)) return {};
  const Vec3 mean = first / total;
  const auto moment = [&](int i, int j) { return second[i][j] / total - mean[i] * mean[j]; };
  return {centre + mean, {moment(0, 0), moment(1, 1), moment(2, 2), moment(0, 1), moment(0, 2), moment(1, 2)}, total};
}

}  // namespace friedel
