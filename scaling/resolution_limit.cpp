#include "scaling/resolution_limit.h"

#include "common/model/ice_rings.h"
#include "scaling/shell_sums.h"
#include "scaling/shell_table.h"
#include "scaling/tally.h"

namespace friedel::scaling {
namespace {

struct Point {
  double inverse_d_squared, value, weight;
};

/// Replaces each value by the median of five, which an ice ring in one or two shells does not move.
std::vector<Point> running_median(const std::vector<Point>& points) {
  std::vector<Point> smooth = points;
  const int count = static_cast<int>(points.size());
  for (int i = 0; i < count; ++i) {
    const int reach = std::min({2, i, count - 1 - i});
    std::vector<double> window;
    for (int j = i - reach; j <= i + reach; ++j) window.push_back(points[j].value);
    std::ranges::sort(window);
    smooth[i].value = window[reach];
  }
  if (count > 2) smooth.back().value = std::min(smooth.back().value, smooth[count - 2].value);
  return smooth;
}

/// The best fit that never rises: neighbours that do are pooled.
std::vector<Point> falling_fit(const std::vector<Point>& points) {
  std::vector<Point> pools;
  for (Point point : points) {
    while (!pools.empty() && pools.back().value <= point.value) {
      const Point before = pools.back();
      pools.pop_back();
      const double weight = before.weight + point.weight, share = before.weight / weight;
      point = {point.inverse_d_squared + share * (before.inverse_d_squared - point.inverse_d_squared),
               point.value + share * (before.value - point.value), weight};
    }
    pools.push_back(point);
  }
  return pools;
}

/// Where the curve falls through `level`. Data that are below it from the start have no limit to find.
std::optional<double> crossing(const std::vector<Point>& curve, double level) {
  for (std::size_t i = 1; i < curve.size(); ++i) {
    const Point &before = curve[i - 1], &after = curve[i];
    if (before.value < level || after.value >= level) continue;
    const double share = (before.value - level) / (before.value - after.value);
    return before.inverse_d_squared + share * (after.inverse_d_squared - before.inverse_d_squared);
  }
  return std::nullopt;
}

/// CC1/2 and I/sigma in thin shells. Both are empty if the data are too few.
struct SignalCurves {
  std::vector<Point> cc_half, i_over_sigma;
  bool has_repeats = false;
};

/// Sums in equal steps of 1/d², without ice rings.
struct Slices {
  std::vector<ShellSums> sums;
  double finest = 0;
};

Slices sum_slices(const std::vector<MergedEntry>& entries, int count) {
  if (entries.empty()) return {};
  const double finest = range_of(entries).high;
  const auto add = [&](std::size_t i, auto& sums) {
    const MergedEntry& entry = entries[i];
    if (entry.on_ice_ring || is_near_ice(std::sqrt(entry.inverse_d_squared))) return;
    add_reflection(sums[step_of(entry.inverse_d_squared / finest, count)], entry);
  };
  return {tally<shell_sum::columns>(entries.size(), count, add), finest};
}

SignalCurves measure_curves(const Slices& sliced, bool uses_repeats = true) {
  constexpr double fewest_in_shell = 60;
  const auto& [of_slices, finest] = sliced;
  const int slices = static_cast<int>(of_slices.size());
  ShellSums all{};
  for (const ShellSums& slice : of_slices) add_row(all, slice);
  SignalCurves curves;
  curves.has_repeats =
      uses_repeats && all[shell_sum::repeated] >= std::max(5 * fewest_in_shell, 0.1 * all[shell_sum::unique]);
  const auto counted = curves.has_repeats ? shell_sum::repeated : shell_sum::unique;
  if (all[counted] < 3 * fewest_in_shell) return {};

  ShellSums shell{};
  double moment = 0;
  for (int slice = 0; slice < slices; ++slice) {
    add_row(shell, of_slices[slice]);
    moment += of_slices[slice][counted] * (slice + 0.5) * finest / slices;
    if (shell[counted] < fewest_in_shell) continue;
    const ShellStatistics statistics = statistics_of(shell);
    const double middle = moment / shell[counted];
    curves.cc_half.push_back({middle, curves.has_repeats ? statistics.cc_half : math::not_a_number, shell[counted]});
    curves.i_over_sigma.push_back({middle, statistics.i_over_sigma, shell[counted]});
    shell = {};
    moment = 0;
  }
  return curves;
}

std::vector<Point> smoothed(std::vector<Point> points) {
  std::erase_if(points, [](const Point& point) { return !std::isfinite(point.value); });
  return falling_fit(running_median(points));
}

}  // namespace

std::optional<ResolutionLimit> find_resolution_limit(const std::vector<MergedEntry>& entries) {
  constexpr int fewest_shells = 3;
  const Slices slices = sum_slices(entries, 160);
  const SignalCurves curves = measure_curves(slices);
  if (const auto limit = crossing(smoothed(curves.cc_half), cc_half_level)) return ResolutionLimit{*limit, "cc_half"};
  // A short sweep repeats nothing in the detector's corners, so CC1/2 may end before it has fallen.
  const double vouched_for = curves.has_repeats ? curves.cc_half.back().inverse_d_squared : 0;
  const std::vector<Point> of_all = measure_curves(slices, false).i_over_sigma;
  const auto is_beyond = [&](const Point& point) { return point.inverse_d_squared > vouched_for; };
  const auto limit = crossing(smoothed(of_all), i_over_sigma_level);
  if (!limit || std::ranges::count_if(of_all, is_beyond) < fewest_shells) return std::nullopt;
  return ResolutionLimit{std::max(*limit, vouched_for), "i_over_sigma"};
}

DirectionalSignal follow_signal(const std::vector<MergedEntry>& entries) {
  const SignalCurves curves = measure_curves(sum_slices(entries, 40));
  const auto limit_of = [](const std::vector<Point>& points, double level) -> std::optional<double> {
    const std::vector<Point> curve = smoothed(points);
    if (curve.empty()) return std::nullopt;
    // One direction may have lost its signal within the first shell.
    const auto limit = curve[0].value < level ? points[0].inverse_d_squared : crossing(curve, level);
    return limit ? std::optional(1 / std::sqrt(*limit)) : std::nullopt;
  };
  // A cone's shells are wide, and I/sigma falls exponentially across them.
  constexpr double of_noise = 0.2;
  std::vector<Point> logarithms = curves.i_over_sigma;
  for (Point& point : logarithms) point.value = math::log(std::max(point.value, of_noise));
  DirectionalSignal signal{.cc_half_limit = limit_of(curves.cc_half, cc_half_level),
                           .i_over_sigma_limit = limit_of(logarithms, math::log(i_over_sigma_level))};
  for (std::size_t i = 0; i < curves.cc_half.size(); ++i)
    signal.points.push_back(
        {curves.cc_half[i].inverse_d_squared, curves.cc_half[i].value, curves.i_over_sigma[i].value});
  return signal;
}

}  // namespace friedel::scaling
