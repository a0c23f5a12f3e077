#include "scaling/bad_frames.h"

#include <fmt/format.h>

#include "scaling/frame_index.h"
#include "scaling/tally.h"

namespace friedel::scaling {
namespace {

/// The frames from `begin` up to `end`, by FrameIndex.
struct Run {
  int sweep, begin, end;
};

/// The likeliest runs of bad frames (Viterbi), from each frame's log odds of being bad. Runs let frames with a few
/// observations each add up their evidence.
template <class Evidence>
std::vector<Run> find_runs(const FrameIndex& frames, const Evidence& evidence) {
  constexpr double switch_cost = 8;
  std::vector<Run> runs;
  for (int sweep = 0; sweep < frames.sweep_count(); ++sweep) {
    const int first = frames.first(sweep), count = frames.count(sweep);
    // How much likelier the best path is that ends in a bad frame than the best that ends in a good one.
    std::vector<double> lead(count);
    for (int i = 0; i < count; ++i) {
      lead[i] = (i == 0 ? -switch_cost : std::clamp(lead[i - 1], -switch_cost, switch_cost)) + evidence(first + i);
    }
    const std::size_t earlier = runs.size();
    bool bad = false;
    for (int i = count - 1; i >= 0; --i) {
      const bool was_bad = bad;
      bad = lead[i] > (bad ? -switch_cost : switch_cost);
      if (bad && !was_bad) runs.push_back({sweep, 0, first + i + 1});
      if (bad) runs.back().begin = first + i;
    }
    std::reverse(runs.begin() + static_cast<std::ptrdiff_t>(earlier), runs.end());
  }
  return runs;
}

template <std::size_t Columns>
std::array<double, Columns> sum_over(const Tally<Columns>& of_frames, int begin, int end) {
  std::array<double, Columns> total{};
  for (int frame = begin; frame < end; ++frame) add_row(total, of_frames[frame]);
  return total;
}

std::string describe(const std::vector<Run>& runs, const UnmergedData& data, const FrameIndex& frames) {
  constexpr std::size_t most_named = 8;
  std::string text;
  int total = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    total += run.end - run.begin;
    if (i >= most_named) continue;
    const int offset = data.sweeps[run.sweep].scan.first_frame_number - frames.first(run.sweep);
    text += fmt::format("{}{}", i > 0 ? ", " : "", run.begin + offset);
    if (run.end > run.begin + 1) text += fmt::format("-{}", run.end - 1 + offset);
    if (data.sweeps.size() > 1) text += fmt::format(" of sweep {}", run.sweep + 1);
  }
  return fmt::format("{} frame{} ({}{})", total, total == 1 ? "" : "s", text, runs.size() > most_named ? ", ..." : "");
}

/// Rejects the observations on the runs, and within `reach` standard deviations of the mosaic spread of them.
void exclude(const std::vector<Run>& runs, double reach, UnmergedData& data, const FrameIndex& frames,
             FrameMask& mask) {
  for (const Run& run : runs) {
    const Experiment& sweep = data.sweeps[run.sweep];
    const double spread = sweep.crystal && sweep.scan.step > 0 ? sweep.crystal->mosaicity / sweep.scan.step : 0;
    const int first = frames.first(run.sweep), count = frames.count(run.sweep);
    const int margin = static_cast<int>(std::lround(std::clamp<double>(reach * spread, 0, count)));
    for (int frame = std::max(run.begin - margin, first); frame < std::min(run.end + margin, first + count); ++frame) {
      mask[frame] = true;
    }
  }
  for_each_item(data.observations.size(), [&](std::size_t i) {
    Observation& observation = data.observations[i];
    if (mask[frames.at(observation.sweep, observation.z)]) observation.flags |= Observation::rejected;
  });
}

/// The log odds that a trial adds, if it succeeds with probability `if_bad` on a bad frame and `if_good` on others.
double log_odds(bool success, double if_bad, double if_good) {
  return success ? math::log(if_bad / if_good) : math::log((1 - if_bad) / (1 - if_good));
}

}  // namespace

FrameMask exclude_blank_frames(UnmergedData& data, Warnings& warnings) {
  constexpr int shells = 24;
  constexpr double by_chance = 0.003;
  const FrameIndex frames(data.sweeps);
  const auto& observations = data.observations;
  const InverseDSquared inverse_d_squared(data.cell);
  // Shells of 1/d reach 0.4 Å.
  const auto shell_of = [&](std::size_t i) {
    return step_of(0.4 * std::sqrt(inverse_d_squared(observations[i].hkl)), shells);
  };
  const auto counts = [&](std::size_t i) {
    return (observations[i].flags & (Observation::rejected | Observation::on_ice_ring)) == 0;
  };
  const auto is_seen = [&](std::size_t i) { return observations[i].intensity > 3 * observations[i].sigma; };

  enum { trials, seen, expected, odds, columns };
  const std::size_t step = observations.size() / 100000 | 1;
  const auto of_shells = tally<columns>(observations.size() / step, shells, [&](std::size_t n, auto& sums) {
    if (counts(n * step)) add_row(sums[shell_of(n * step)], {1, is_seen(n * step) ? 1.0 : 0.0});
  });
  std::array<double, shells> rate{};
  std::array<std::array<double, 2>, shells> odds_if_seen{};
  for (int shell = 0; shell < shells; ++shell) {
    // Even where all are strong, some may be absences of a centring or a glide.
    rate[shell] = 0.8 * of_shells[shell][seen] / (of_shells[shell][trials] + 1);
    const double if_blank = by_chance + 0.01 * rate[shell];
    if (rate[shell] < 0.05) continue;
    odds_if_seen[shell] = {log_odds(false, if_blank, rate[shell]), log_odds(true, if_blank, rate[shell])};
  }
  const auto of_frames = tally<columns>(observations.size(), frames.size(), [&](std::size_t i, auto& sums) {
    const int shell = shell_of(i);
    if (!counts(i) || odds_if_seen[shell][0] == 0) return;
    add_row(sums[frames.at(observations[i].sweep, observations[i].z)],
            {1, is_seen(i) ? 1.0 : 0.0, rate[shell], odds_if_seen[shell][is_seen(i) ? 1 : 0]});
  });

  std::vector<Run> runs = find_runs(frames, [&](int frame) { return of_frames[frame][odds]; });
  // Frames that are only weak fit the blank ones' rate better than the usual one, but they still add signal.
  std::erase_if(runs, [&](const Run& run) {
    const auto sums = sum_over(of_frames, run.begin, run.end);
    const double allowed = 0.03 * sums[expected] + by_chance * sums[trials];
    return sums[seen] > allowed + 2 * std::sqrt(allowed);
  });
  FrameMask mask(frames.size());
  if (runs.empty()) return mask;
  exclude(runs, 2.5, data, frames, mask);
  warnings.push_back({"blank_frames", fmt::format("no diffraction on {}, left out of the merged data: the crystal may "
                                                  "have left the beam or died",
                                                  describe(runs, data, frames))});
  return mask;
}

bool exclude_ruined_frames(UnmergedData& data, const GroupedData& grouped, std::span<const ScaledSample> scaled,
                           std::span<const ReflectionMeans> means, FrameMask& mask, Warnings& warnings) {
  constexpr double strong = 8, far_off = 4, if_ruined = 0.6;
  const FrameIndex frames(data.sweeps);
  enum { trials, misses, columns };
  const auto of_frames = tally<columns>(means.size(), frames.size(), [&](std::size_t r, auto& sums) {
    const Reflection& reflection = grouped.reflections[r];
    for (std::size_t i = reflection.first; i < reflection.first + reflection.count; ++i) {
      const Sample& sample = grouped.samples[i];
      if (scaled[i].deviation == 0 || sample.on_ice_ring) continue;
      if (math::square<double>(means[r].expected) * scaled[i].weight < strong * strong) continue;
      add_row(sums[frames.at(sample.sweep, sample.z)], {1, std::fabs(scaled[i].deviation) > far_off ? 1.0 : 0.0});
    }
  });
  const auto all = sum_over(of_frames, 0, frames.size());
  const double if_good = std::clamp(all[misses] / (all[trials] + 1), 0.03, 0.2);
  const double for_miss = log_odds(true, if_ruined, if_good), for_hit = log_odds(false, if_ruined, if_good);
  const std::vector<Run> runs = find_runs(frames, [&](int frame) {
    return of_frames[frame][misses] * for_miss + (of_frames[frame][trials] - of_frames[frame][misses]) * for_hit;
  });

  double ruined_trials = 0;
  for (const Run& run : runs) ruined_trials += sum_over(of_frames, run.begin, run.end)[trials];
  // Where half of the data disagree with the rest, nothing says which half is right.
  if (runs.empty() || ruined_trials > 0.4 * all[trials]) return false;
  exclude(runs, 0, data, frames, mask);
  warnings.push_back(
      {"ruined_frames", fmt::format("the intensities on {} disagree with their equivalents, and were "
                                    "left out of the merged data: the beam or the crystal may have moved",
                                    describe(runs, data, frames))});
  return true;
}

}  // namespace friedel::scaling
