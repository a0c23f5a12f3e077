#include "pipeline/sweep/kept_integration.h"

#include <algorithm>
#include <filesystem>
#include <gemmi/symmetry.hpp>
#include <limits>

#include "common/parallel.h"
#include "reader/images/file_names.h"
#include "symmetry/reindex.h"
#include "writer/dials/integrated_data.h"

namespace friedel {
namespace {

/// DIALS' boxes reach this many standard deviations.
constexpr double box_reach = 3;

IntegratedSweep images_of(const Sweep& sweep) {
  const auto absolute = [](const std::string& path) { return std::filesystem::absolute(path).string(); };
  const int first_frame = sweep.experiment.scan.first_frame_number;
  if (sweep.format == "NXmx" || sweep.format == "NeXus") return {absolute(sweep.name), true, first_frame};
  const std::string first = sweep.frames->path(0);
  const NumberedPath parts(first);
  const bool counts = !parts.digits.empty() && parts.number() < std::numeric_limits<int>::max() / 2;
  return {absolute(template_of(first)), false, counts ? static_cast<int>(parts.number()) : first_frame};
}

Shoebox shoebox_of(const Observation& seen, const Experiment& experiment, const ProfileModel& model) {
  const PixelPosition pixel{seen.x, seen.y};
  const Prediction prediction{seen.hkl, experiment.scattering_vector(pixel), seen.z,
                              experiment.detector.panel_at(pixel), pixel};
  const SpotGeometry geometry(experiment);
  // The observation's place has the model's drifts already.
  return geometry.shoebox(prediction,
                          geometry.response(prediction).covariance(model.at(seen.z / experiment.scan.frame_count)));
}

/// Over all its frames, with the blur of the pixels.
PixelPosition spread_of(const Shoebox& box) {
  return {std::sqrt(box.xx + math::square(box.x_per_z * box.sigma_z) + 1.0 / 12),
          std::sqrt(box.yy + math::square(box.y_per_z * box.sigma_z) + 1.0 / 12)};
}

std::array<int, 6> bounds_of(const Shoebox& box, int frames) {
  std::array<int, 6> bounds{};
  const auto set = [&](std::size_t axis, double centre, double sigma, int least, int most) {
    bounds[2 * axis] = static_cast<int>(std::clamp<double>(std::floor(centre - box_reach * sigma), least, most - 1));
    bounds[2 * axis + 1] =
        static_cast<int>(std::clamp<double>(std::ceil(centre + box_reach * sigma), bounds[2 * axis] + 1, most));
  };
  const PixelPosition spread = spread_of(box);
  set(0, box.x, spread.x, box.panel.left, box.panel.right);
  set(1, box.y, spread.y, box.panel.top, box.panel.bottom);
  set(2, box.z, box.sigma_z, 0, frames);
  return bounds;
}

/// In degrees. Pixels far from the normal are seen at a slant in one direction, which the mean of both allows for.
double divergence_of(const Shoebox& box, const Detector& detector) {
  const PixelPosition spread = spread_of(box);
  const Vec3 centre = detector.ray_through({box.x, box.y});
  const Panel& panel = detector.panels[detector.panel_at({box.x, box.y})];
  const auto angle_to = [&](PixelPosition pixel) {
    return angle_between(centre, ray_through(panel, detector.sensor, detector.shifts.corrected(pixel)));
  };
  return math::degrees(angle_to({box.x + spread.x, box.y}) + angle_to({box.x, box.y + spread.y})) / 2;
}

/// Finds the spot of an observation among those that got its index.
class SpotsByIndex {
 public:
  SpotsByIndex(const std::vector<Spot>& spots, const std::vector<Miller>& indices, const Mat3& change) : spots_(spots) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Vec3 changed = change * to_vec3(indices[i]);
      const auto whole = [&](int axis) { return static_cast<int>(std::lround(changed[axis])); };
      const Miller hkl{whole(0), whole(1), whole(2)};
      if (hkl != Miller{} && length(changed - to_vec3(hkl)) < 0.01) sorted_.emplace_back(hkl, i);
    }
    std::ranges::sort(sorted_);
  }

  /// The strongest within the box, or -1.
  std::int32_t find(const Miller& hkl, const std::array<int, 6>& box) const {
    std::int32_t best = -1;
    for (const Entry& entry : std::ranges::equal_range(sorted_, hkl, {}, &Entry::first)) {
      const Spot& spot = spots_[entry.second];
      const Vec3 place{spot.x, spot.y, spot.z};
      const auto holds = [&](int axis) { return place[axis] >= box[2UL * axis] && place[axis] <= box[2UL * axis + 1]; };
      if (holds(0) && holds(1) && holds(2) && (best < 0 || spot.counts > spots_[best].counts)) best = entry.second;
    }
    return best;
  }

 private:
  using Entry = std::pair<Miller, std::int32_t>;
  const std::vector<Spot>& spots_;
  std::vector<Entry> sorted_;
};

/// For one sweep, whose observations are adjacent.
void add_footprints(IntegratedData& data, std::size_t number, const ProfileModel& model, const SpotsByIndex& spots) {
  const Observations& all = data.unmerged.observations;
  const Experiment& experiment = data.unmerged.sweeps[number];
  const auto own =
      std::ranges::equal_range(all, number, {}, [](const Observation& seen) -> std::size_t { return seen.sweep; });
  const std::size_t first = own.begin() - all.begin();
  parallel_blocks(own.size(), 1 << 12, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = first + begin; i < first + end; ++i) {
      const auto box = bounds_of(shoebox_of(all[i], experiment, model), experiment.scan.frame_count);
      data.footprints[i].box = box;
      data.footprints[i].spot = spots.find(all[i].hkl, box);
    }
  });
  std::vector<double> divergences;
  for (std::size_t i = 0; i < own.size(); i += own.size() / 1000 + 1) {
    divergences.push_back(divergence_of(shoebox_of(all[first + i], experiment, model), experiment.detector));
  }
  std::ranges::sort(divergences);
  data.sweeps[number].divergence = divergences.empty() ? 0.01 : divergences[divergences.size() / 2];
}

}  // namespace

std::shared_ptr<const std::vector<KeptSweep>> keep_sweeps(const DataSet& data_set,
                                                          const std::vector<SweepSpots>& searched,
                                                          const IndexingResult& indexing,
                                                          const std::vector<ProfileModel>& models,
                                                          std::vector<SweepRemains> remains) {
  std::vector<KeptSweep> sweeps;
  for (std::size_t i = 0; i < searched.size(); ++i) {
    KeptSweep& sweep = sweeps.emplace_back(KeptSweep{data_set.sweeps[i].name, searched[i].spots});
    if (indexing.sweeps.empty()) {
      sweep.indexed.experiment = searched[i].experiment;
      sweep.indexed.experiment.crystal.reset();
    } else {
      sweep.indexed = indexing.sweeps[i];
    }
    if (!models.empty()) sweep.model = models[i];
    if (!remains.empty()) sweep.remains = std::move(remains[i]);
    std::ranges::sort(sweep.remains.lost, {}, &LostReflection::y);
  }
  return std::make_shared<const std::vector<KeptSweep>>(std::move(sweeps));
}

std::shared_ptr<const IntegratedData> keep_integration(UnmergedData unscaled, std::span<const PlainMeasurement> plain,
                                                       const Reduction& reduction, const DataSet& data_set,
                                                       const std::vector<KeptSweep>& sweeps) {
  const std::vector<Mat3>& changes = reduction.symmetry.sweep_changes_of_basis;
  unscaled.cell = reduction.unmerged.cell;
  unscaled.space_group = reduction.unmerged.space_group;
  const std::vector<std::size_t> dropped =
      symmetry::reindex(unscaled, changes, gemmi::get_spacegroup_by_name(unscaled.space_group).centring_type());

  const auto data = std::make_shared<IntegratedData>(std::move(unscaled));
  for (std::size_t i = 0; i < plain.size(); ++i) {
    if (!std::ranges::binary_search(dropped, i)) data->footprints.push_back({.plain = plain[i]});
  }
  for (std::size_t i = 0; i < data_set.sweeps.size(); ++i) {
    const KeptSweep& kept = sweeps[i];
    if (!kept.indexed.experiment.crystal) continue;
    const std::size_t number = data->sweeps.size();
    data->sweeps.push_back(images_of(data_set.sweeps[i]));
    data->sweeps.back().spots = kept.spots;
    add_footprints(*data, number, kept.model, {kept.spots, kept.indexed.indices, changes[number]});
  }
  return data;
}

}  // namespace friedel
