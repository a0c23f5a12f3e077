#include "scaling/stills/still_merging.h"

#include <fmt/format.h>

namespace friedel::scaling {
namespace {

/// Calls `visit(code, partial)` for the accepted partials that the table holds.
template <class Visit>
void for_each_accepted(const StillScaler& scaler, const IndexGrouping& table, const std::vector<bool>& wanted,
                       const Visit& visit) {
  scaler.for_each_shot([&](std::size_t shot, std::span<const ScaledPartial> partials) {
    if (!wanted[shot]) return;
    for (const ScaledPartial& one : partials) {
      if (const int code = table.code(one.hkl); code >= 0 && !one.outlier) visit(code, one);
    }
  });
}

Observation observation_of(const ScaledPartial& one, const Miller& hkl, const Shot& shot) {
  const Partial& partial = *one.partial;
  return {.hkl = hkl,
          .intensity = static_cast<float>(one.intensity),
          .sigma = static_cast<float>(1 / std::sqrt(one.weight)),
          .background_variance = partial.background_variance,
          .variance_per_intensity = partial.variance_per_intensity,
          .x = partial.x,
          .y = partial.y,
          .z = static_cast<float>(shot.frame) + 0.5F,
          .correction = partial.correction,
          .background = partial.background,
          .scale = static_cast<float>(one.factor),
          .sweep = static_cast<std::uint16_t>(shot.sweep),
          .flags = partial.flags};
}

/// Shortens the sweeps to the frames whose observations are listed, from an estimate that errs on the safe side.
bool trim_sweeps(const StillData& data, const UnmergedLimits& limits, std::vector<Experiment>& sweeps) {
  bool trimmed = false;
  const auto end_after = [&](std::size_t sweep, int frames) {
    trimmed = trimmed || sweep + 1 < sweeps.size() || frames < sweeps[sweep].scan.frame_count;
    sweeps.resize(sweep + 1);
    sweeps.back().scan.frame_count = std::min(frames, sweeps.back().scan.frame_count);
  };
  const auto last =
      std::ranges::find_if(data.shots, [&](const Shot& shot) { return shot.first + shot.count > limits.observations; });
  if (last != data.shots.end()) end_after(last->sweep, last->frame + 1);
  int left = limits.frames;
  for (std::size_t sweep = 0; sweep < sweeps.size(); left -= sweeps[sweep++].scan.frame_count) {
    if (sweeps[sweep].scan.frame_count >= left) end_after(sweep, left);
  }
  return trimmed;
}

}  // namespace

Observations merge_without_symmetry(const StillScaler& scaler) {
  struct Sums {
    double weight = 0, weighted = 0;
    std::uint16_t flags = 0;
  };
  const IndexGrouping table(scaler.cell(), scaler.reach(), {Mat3::identity()});
  std::vector<Sums> sums(2 * table.indices.size());
  for_each_accepted(scaler, table, std::vector(scaler.states().size(), true), [&](int code, const ScaledPartial& one) {
    sums[code].weight += one.weight;
    sums[code].weighted += one.weight * one.intensity;
    sums[code].flags |= one.partial->flags & Observation::on_ice_ring;
  });
  Observations means;
  for (std::size_t code = 0; code < sums.size(); ++code) {
    if (!(sums[code].weight > 0)) continue;
    const auto [h, k, l] = table.indices[code / 2];
    means.push_back({.hkl = code % 2 == 0 ? Miller{h, k, l} : Miller{-h, -k, -l},
                     .intensity = static_cast<float>(sums[code].weighted / sums[code].weight),
                     .sigma = static_cast<float>(1 / std::sqrt(sums[code].weight)),
                     .flags = sums[code].flags});
  }
  return means;
}

FinalGrouping::FinalGrouping(const UnmergedData& means, const Mat3& change, const StillScaler& scaler)
    : grouped(group_observations(means)), table(scaler.cell(), scaler.reach()) {
  const IndexMap back(inverse(change));
  for (std::size_t r = 0; r < grouped.reflections.size(); ++r) {
    const Reflection& reflection = grouped.reflections[r];
    for (std::size_t i = reflection.first; i < reflection.first + reflection.count; ++i) {
      if (const auto hkl = back(means.observations[grouped.sources[i]].hkl)) {
        table.set(*hkl, 2 * static_cast<int>(r) + grouped.samples[i].hand);
      }
    }
  }
}

HostArray<MergeSums> merge_sums(const StillScaler& scaler, const FinalGrouping& grouping,
                                const std::vector<bool>& wanted) {
  HostArray<MergeSums> all(grouping.grouped.reflections.size(), MergeSums{});
  for_each_accepted(scaler, grouping.table, wanted, [&](int code, const ScaledPartial& one) {
    MergeSums& sums = all[code / 2];
    const int hand = code % 2, half = static_cast<int>(sums.count[hand]++ + hand) % 2;
    sums.weight[hand][half] += one.weight;
    sums.weighted[hand][half] += one.weight * one.intensity;
  });
  for_each_accepted(scaler, grouping.table, wanted, [&](int code, const ScaledPartial& one) {
    MergeSums& sums = all[code / 2];
    const HandSums hands = sums.hands();
    if (hands.total_count() < 2) return;
    const double deviation = one.intensity - hands.mean();
    sums.distance += std::fabs(deviation);
    sums.distance_in_hand[code % 2] += std::fabs(one.intensity - hands.mean(code % 2));
    sums.weighted_square += one.weight * deviation * deviation;
  });
  return all;
}

void list_observations(const StillData& data, const StillScaler& scaler, const FinalGrouping& grouping,
                       const std::vector<bool>& wanted, ResolutionRange range, const UnmergedLimits& limits,
                       Reduction& result) {
  UnmergedData& unmerged = result.unmerged;
  const bool trimmed = trim_sweeps(data, limits, unmerged.sweeps);
  std::int64_t frames = 0;
  for (const Experiment& sweep : unmerged.sweeps) {
    result.sweeps.push_back({.frames = std::vector<FrameStatistics>(sweep.scan.frame_count, {.excluded = true})});
    frames += sweep.scan.frame_count;
  }
  unmerged.observations.reserve(std::min(data.partials.size(), limits.observations));
  const IndexMap to_result(result.symmetry.change_of_basis);
  const InverseDSquared inverse_d_squared(unmerged.cell);
  scaler.for_each_shot([&](std::size_t s, std::span<const ScaledPartial> partials) {
    if (!wanted[s]) return;
    const Shot& shot = data.shots[s];
    const bool listed =
        shot.sweep < std::ssize(result.sweeps) && shot.frame < unmerged.sweeps[shot.sweep].scan.frame_count;
    FrameStatistics unlisted;
    FrameStatistics& frame = listed ? result.sweeps[shot.sweep].frames[shot.frame] : unlisted;
    if (std::exchange(frame.excluded, false)) {
      frame.scale = math::exp(scaler.states()[s].parameters[shot_parameter::log_scale]);
      frame.relative_b = -scaler.states()[s].parameters[shot_parameter::b_factor];
    }
    for (const ScaledPartial& one : partials) {
      const int code = grouping.table.code(one.hkl);
      if (code < 0) continue;
      const double resolution = inverse_d_squared(grouping.grouped.indices[code / 2]);
      if (listed && !one.outlier && range.contains(resolution))
        unmerged.observations.push_back(observation_of(one, *to_result(one.hkl), shot));
      if (!range.contains(resolution) || resolution * math::square(result.d_min) > 1 + 1e-9) continue;
      ++(one.outlier ? frame.rejected : frame.observations);
      result.rejections.outliers += one.outlier ? 1 : 0;
    }
  });
  if (!trimmed) return;
  result.warnings.push_back({Finding::unmerged_truncated,
                             fmt::format("the unmerged files hold only the first {} frames. The merged data and the "
                                         "statistics are from all, and so is --write stream",
                                         frames)});
}

}  // namespace friedel::scaling
