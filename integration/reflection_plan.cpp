#include "integration/reflection_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "common/errors.h"
#include "common/model/alignment.h"
#include "common/parallel.h"
#include "common/sorting.h"
#include "integration/engine/slice.h"

namespace friedel {
namespace {

// A turn takes each reflection through the sphere twice. The detector may see as little as a quarter of them.
void check_size(const Experiment& experiment, double d_min) {
  constexpr double most_crossings = 500e6;
  const double in_sphere = 4 * math::pi / 3 * experiment.crystal->cell().volume() / (d_min * d_min * d_min);
  const double crossings = in_sphere * experiment.scan.step * experiment.scan.frame_count / 180;
  if (crossings <= most_crossings) return;
  throw UsageError(
      fmt::format("the sweep has {:.0f} million reflections to {:.2f} Å, and the limit is {:.0f} million. "
                  "Give a larger --d-min, or fewer --frames.",
                  crossings / 1e6, d_min, most_crossings / 1e6));
}

// How many degrees beyond the scan's ends a reflection can lie and still leave a good part of itself on it.
double scan_margin(const ProfileModel& model) {
  double widest = 0;
  for (const BlurVariances& variances : model.along_scan) {
    widest = std::max(widest, variances[mosaic] + variances[divergence_y]);
  }
  return std::clamp(10 * math::degrees(std::sqrt(widest)), 0.5, 10.0);
}

/// What all blocks are predicted from.
struct Predictable {
  Experiment experiment;
  std::vector<Crystal> lattices;
  std::size_t measured;  ///< The first so many of those
  ProfileModel model;
  double d_min;
};

void fill_block(ReflectionBlock& block, const Predictable& from, double z_begin, double z_end) {
  const auto& [experiment, lattices, measured, model, d_min] = from;
  const SpotGeometry geometry(experiment);
  constexpr int profile_steps = 32;  // The sample turns by under 0.1° in each
  const double profile_step = (z_end - z_begin) / profile_steps;
  std::vector<LaboratoryProfile> profiles;
  for (int i = 0; i <= profile_steps; ++i) profiles.push_back(geometry.profile_at(model, z_begin + i * profile_step));
  std::vector<Shoebox> boxes;
  std::vector<SplitShape> splits;
  std::vector<PlannedReflection> reflections;
  // By first frame, then row, which suits the caches.
  constexpr int row_bits = 14, index_bits = 29;
  std::vector<std::uint64_t> order;
  for (const Crystal& crystal : lattices) {
    const auto number = static_cast<std::uint8_t>(&crystal - lattices.data());
    const bool is_main = number == 0, is_measured = number < measured;
    const std::vector<Prediction> predictions = predict(experiment, crystal, z_begin, z_end, d_min);
    boxes.reserve(boxes.size() + predictions.size());
    reflections.reserve(boxes.capacity());
    for (const Prediction& prediction : predictions) {
      if (std::fabs(geometry.zeta(prediction)) < least_zeta) {
        (is_main ? block.unplanned : block.unplanned_of_second).near_axis +=
            is_measured && prediction.z >= 0 && prediction.z < experiment.scan.frame_count;
        continue;
      }
      Shoebox box = geometry.shoebox(
          prediction, profiles[floor_to_int(static_cast<float>((prediction.z - z_begin) / profile_step + 0.5))]);
      box.first_frame = std::max(box.first_frame, block.earliest_frame);
      box.last_frame = std::min(box.last_frame, experiment.scan.frame_count - 1);
      if (box.first_frame > box.last_frame) continue;
      const auto row = static_cast<std::uint64_t>(std::clamp(box.y, 0.0F, float{(1 << row_bits) - 1}));
      order.push_back((static_cast<std::uint64_t>(box.first_frame) << row_bits | row) << index_bits | boxes.size());
      boxes.push_back(box);
      if (model.pieces)
        splits.push_back(is_main ? geometry.split_shape(prediction, geometry.response(prediction), model)
                                 : without_pieces(box));
      reflections.push_back({prediction.hkl, is_measured ? static_cast<float>(geometry.correction(prediction)) : 0,
                             static_cast<float>(length(prediction.scattering)), number});
      block.last_frame = std::max(block.last_frame, box.last_frame);
    }
  }
  sort_keys(order);
  block.boxes.reserve(order.size());
  block.reflections.reserve(order.size());
  for (const std::uint64_t key : order) {
    const std::size_t index = key % (1U << index_bits);
    block.boxes.push_back(boxes[index]);
    if (model.pieces) block.splits.push_back(splits[index]);
    block.reflections.push_back(reflections[index]);
  }
  block.sums.resize(order.size());
}

}  // namespace

ReflectionPlan plan_reflections(const Experiment& experiment, std::span<const Crystal> other_lattices,
                                const ProfileModel& model, double d_min, bool measures_second) {
  check_size(experiment, d_min);
  std::vector<Crystal> lattices{*experiment.crystal};
  for (const Crystal& other : other_lattices) {
    if (!alignment(experiment.crystal->basis, other.basis, split_crystal_degrees)) lattices.push_back(other);
  }
  const double margin = scan_margin(model) / experiment.scan.step, frames = experiment.scan.frame_count + 2 * margin;
  ReflectionPlan plan(static_cast<std::size_t>(std::ceil(frames * experiment.scan.step / widest_prediction_span)));
  const auto edge = [&](std::size_t i) {
    return frames * static_cast<double>(i) / static_cast<double>(plan.size()) - margin;
  };
  const auto from = std::make_shared<const Predictable>(
      Predictable{experiment, std::move(lattices), measures_second ? 2U : 1U, model, d_min});
  constexpr double margins_in_longest = 10;  // So long is half of a reflection at the least zeta
  for (std::size_t i = 0; i < plan.size(); ++i) {
    plan[i].earliest_frame = static_cast<int>(std::max(edge(i) - margins_in_longest * margin, 0.0));
    plan[i].fill = [from, begin = edge(i), end = edge(i + 1)](ReflectionBlock& block) {
      fill_block(block, *from, begin, end);
    };
  }
  return plan;
}

void complete(ReflectionPlan& plan) {
  std::atomic<std::size_t> next = 0;
  parallel_for(plan.size(), [&](std::size_t) { plan[next++].complete(); });
}

std::span<Shoebox> ActiveReflections::advance(int first_frame, int count) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < boxes_.size(); ++i) {
    if (boxes_[i].last_frame < first_frame) continue;
    boxes_[kept] = boxes_[i];
    places_[kept++] = places_[i];
  }
  boxes_.resize(kept);
  places_.resize(kept);
  for (std::uint32_t b = 0; b < plan_.size() && plan_[b].earliest_frame < first_frame + count; ++b) {
    plan_[b].complete();
    if (plan_[b].last_frame < first_frame) continue;
    const HostArray<Shoebox>& boxes = plan_[b].boxes;
    for (std::uint32_t& i = entered_[b]; i < boxes.size() && boxes[i].first_frame < first_frame + count; ++i) {
      if (boxes[i].last_frame < first_frame) continue;
      boxes_.push_back(boxes[i]);
      places_.push_back({b, i});
    }
  }
  return boxes_;
}

std::span<const SplitShape> ActiveReflections::splits() {
  splits_.clear();
  for (const auto& [block, index] : places_) {
    const SplitShape* split = plan_[block].split(index);
    if (split == nullptr) return {};
    splits_.push_back(*split);
  }
  return splits_;
}

void ActiveReflections::add(std::span<const ShoeboxSums> sums) {
  for (std::size_t i = 0; i < sums.size();) {
    const std::uint32_t current = places_[i].block;
    ReflectionBlock& block = plan_[current];
    const std::lock_guard lock(block.sums_mutex);
    for (; i < sums.size() && places_[i].block == current; ++i) block.sums[places_[i].index] += sums[i];
  }
}

}  // namespace friedel
