#include "scaling/stills/still_merging.h"

#include <fmt/format.h>

#include "scaling/tally.h"

namespace friedel::scaling {
namespace {

/// A table of sums, to which `add(sum, code, partial)` adds the accepted partials that `table` holds. A sum has
/// `codes_in_sum` consecutive codes.
template <class Sum, class Add, class Join>
HostArray<Sum> add_up_accepted(const StillScaler& scaler, const IndexGrouping& table, const std::vector<bool>& wanted,
                               std::size_t size, int codes_in_sum, const Add& add, const Join& join) {
  const auto add_shot = [&](std::span<Sum> sums, std::size_t shot, std::span<const ScaledPartial> partials) {
    if (!wanted[shot]) return;
    std::vector<int> codes;
    for (const ScaledPartial& one : partials)
      codes.push_back(one.outlier ? -1 : table.code(scaler.setting_of(shot)(one.partial->hkl())));
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] >= 0) add(sums[codes[i] / codes_in_sum], codes[i], partials[i]);
    }
  };
  return scaler.add_up<Sum>(size, add_shot, join);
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
  const auto join = [](Sums& sums, const Sums& more) {
    sums.weight += more.weight;
    sums.weighted += more.weighted;
    sums.flags |= more.flags & Observation::on_ice_ring;
  };
  const auto add = [&](Sums& sums, int, const ScaledPartial& one) {
    join(sums, {one.weight, one.weight * one.intensity, one.partial->flags});
  };
  const HostArray<Sums> sums = add_up_accepted<Sums>(scaler, table, std::vector(scaler.states().size(), true),
                                                     2 * table.indices.size(), 1, add, join);
  Observations means;
  means.reserve(sums.size());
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
  for_each_item(grouped.reflections.size(), [&](std::size_t r) {
    const Reflection& reflection = grouped.reflections[r];
    for (std::size_t i = reflection.first; i < reflection.first + reflection.count; ++i) {
      if (const auto hkl = back(means.observations[grouped.sources[i]].hkl)) {
        table.set(*hkl, 2 * static_cast<int>(r) + grouped.samples[i].hand);
      }
    }
  });
}

HostArray<MergeSums> merge_sums(const StillScaler& scaler, const FinalGrouping& grouping,
                                const std::vector<bool>& wanted) {
  const std::size_t size = grouping.grouped.reflections.size();
  // The halves take turns.
  const auto add = [](MergeSums& sums, int code, const ScaledPartial& one) {
    const int hand = code % 2, half = static_cast<int>(sums.count[hand]++ + hand) % 2;
    sums.weight[hand][half] += one.weight;
    sums.weighted[hand][half] += one.weight * one.intensity;
  };
  const auto join = [](MergeSums& sums, const MergeSums& later) {
    for (const int hand : {0, 1}) {
      for (const int half : {0, 1}) {
        sums.weight[hand][(half + sums.count[hand]) % 2] += later.weight[hand][half];
        sums.weighted[hand][(half + sums.count[hand]) % 2] += later.weighted[hand][half];
      }
      sums.count[hand] += later.count[hand];
    }
  };
  HostArray<MergeSums> all = add_up_accepted<MergeSums>(scaler, grouping.table, wanted, size, 2, add, join);

  enum { distance, distance_in_hand, weighted_square = distance_in_hand + 2, columns };
  using Scatter = std::array<double, columns>;
  const auto add_scatter = [&](Scatter& scatter, int code, const ScaledPartial& one) {
    const HandSums hands = all[code / 2].hands();
    if (hands.total_count() < 2) return;
    const double deviation = one.intensity - hands.mean();
    scatter[distance] += std::fabs(deviation);
    scatter[distance_in_hand + code % 2] += std::fabs(one.intensity - hands.mean(code % 2));
    scatter[weighted_square] += one.weight * deviation * deviation;
  };
  const auto scatters =
      add_up_accepted<Scatter>(scaler, grouping.table, wanted, size, 2, add_scatter, add_row<columns>);
  for_each_item(size, [&](std::size_t r) {
    all[r].distance = scatters[r][distance];
    std::copy_n(&scatters[r][distance_in_hand], 2, all[r].distance_in_hand);
    all[r].weighted_square = scatters[r][weighted_square];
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
  const IndexMap to_result(result.symmetry.change_of_basis);
  const InverseDSquared inverse_d_squared(unmerged.cell);
  const auto is_listed = [&](const Shot& shot) {
    return shot.sweep < std::ssize(result.sweeps) && shot.frame < unmerged.sweeps[shot.sweep].scan.frame_count;
  };
  constexpr std::size_t runs = 64;
  std::vector<Observations> of_runs(runs);
  std::vector<std::pair<int, int>> accepted_and_rejected(data.shots.size());
  scaler.for_each_shot(runs, [&](std::size_t run, std::size_t s, std::span<const ScaledPartial> partials) {
    if (!wanted[s]) return;
    const bool listed = is_listed(data.shots[s]);
    if (listed) of_runs[run].reserve(std::min(data.partials.size() / runs, limits.observations));
    auto& [accepted, rejected] = accepted_and_rejected[s];
    for (const ScaledPartial& one : partials) {
      const Miller hkl = scaler.setting_of(s)(one.partial->hkl());
      const int code = grouping.table.code(hkl);
      if (code < 0) continue;
      const double resolution = inverse_d_squared(grouping.grouped.indices[code / 2]);
      if (!range.contains(resolution)) continue;
      if (listed && !one.outlier) of_runs[run].push_back(observation_of(one, *to_result(hkl), data.shots[s]));
      if (resolution * math::square(result.d_min) <= 1 + 1e-9) ++(one.outlier ? rejected : accepted);
    }
  });
  unmerged.observations = join_arrays(of_runs);
  for (std::size_t s = 0; s < data.shots.size(); ++s) {
    const auto [accepted, rejected] = accepted_and_rejected[s];
    result.rejections.outliers += rejected;
    if (!wanted[s] || !scaler.states()[s].merged || !is_listed(data.shots[s])) continue;
    FrameStatistics& frame = result.sweeps[data.shots[s].sweep].frames[data.shots[s].frame];
    if (std::exchange(frame.excluded, false)) {
      frame.scale = math::exp(scaler.states()[s].parameters[shot_parameter::log_scale]);
      frame.relative_b = -scaler.states()[s].parameters[shot_parameter::b_factor];
    }
    frame.observations += accepted;
    frame.rejected += rejected;
  }
  if (!trimmed) return;
  result.warnings.push_back({Finding::unmerged_truncated,
                             fmt::format("the unmerged files hold only the first {} frames. The merged data and the "
                                         "statistics are from all, and so is --write stream",
                                         frames)});
}

}  // namespace friedel::scaling
